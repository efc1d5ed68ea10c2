//! The partitions of a kernel's output: how a thread finds its elements, and which grid covers them.

use fastrand::Rng;

use super::kernel::{Kernel, Writer};
use super::parameters::{Access, Element, Length, Role, pick};

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    PerThread,
    Chunks(usize),
    GridStride,
    RowPerBlock,
    RowPerWarp,
    /// One result for each block, from all its threads.
    Reduction,
    PerThread2d,
}

impl Shape {
    pub fn choose(random: &mut Rng, is_elementwise: bool) -> Self {
        use Shape::*;
        match random.u8(..if is_elementwise { 6 } else { 15 }) {
            0..5 => PerThread,
            5 => Chunks(pick(random, &[2, 2, 3, 4, 4, 8])),
            6 | 7 => GridStride,
            8 => RowPerBlock,
            9 => RowPerWarp,
            10 | 11 => Reduction,
            _ => PerThread2d,
        }
    }

    /// Whether the kernel's first scalar is the width of the output.
    pub fn has_width(self) -> bool {
        matches!(self, Self::RowPerBlock | Self::RowPerWarp | Self::PerThread2d)
    }

    pub fn block(self, random: &mut Rng) -> (u32, u32) {
        match self {
            Self::PerThread2d => pick(random, &[(16, 16), (32, 4), (8, 8), (5, 3), (32, 1), (1, 7)]),
            _ => (pick(random, &[32, 32, 64, 64, 128, 256, 96, 48, 33, 7, 100]), 1),
        }
    }

    /// The fewest blocks that reach all of an output.
    pub fn blocks(self, len: usize, width: usize, (x, y): (u32, u32)) -> (u32, u32) {
        let (len, width) = (len as u32, width as u32);
        let rows = len.div_ceil(width);
        match self {
            Self::PerThread | Self::GridStride => (len.div_ceil(x), 1),
            Self::Chunks(size) => (len.div_ceil(size as u32 * x), 1),
            Self::RowPerBlock | Self::Reduction => (rows, 1),
            Self::RowPerWarp => ((rows * 32).div_ceil(x), 1),
            Self::PerThread2d => (width.div_ceil(x), rows.div_ceil(y)),
        }
    }
}

impl Kernel {
    /// The parameter of the output, whose elements have the type `ty`.
    pub fn output(&self, ty: &str) -> String {
        let with_width = |partition| (format!("#[width({})] ", self.path(0)), partition);
        let (width, partition) = match self.shape {
            Shape::PerThread => (String::new(), "PerThread"),
            Shape::Chunks(size) => return format!("mut s0: Disjoint<{ty}, Chunks<{size}>>"),
            Shape::GridStride => (String::new(), "GridStride"),
            Shape::RowPerBlock => with_width("RowPerBlock"),
            Shape::RowPerWarp => with_width("RowPerWarp"),
            Shape::Reduction => ("#[width(1)] ".into(), "RowPerBlock"),
            Shape::PerThread2d => with_width("PerThread2d"),
        };
        format!("{width}mut s0: Disjoint<{ty}, {partition}>")
    }
}

impl Writer {
    /// In the work on an element, `i` is its index, `out` is the element and `len` the length of the output.
    pub fn whole_body(&mut self) {
        let (shape, element) = (self.kernel.shape, self.element());
        self.new_slice(element, Access::Owned, Length::Output { times: None, is_required: false });
        let width = if shape.has_width() { self.scalar(Role::Width, "usize") } else { String::new() };
        self.line("if is_left_out() { return }");
        self.line("let len = s0.len();");
        let in_matrix = |it: &mut Self| {
            it.line(format!("let i = y * {width} + x;"));
            it.work();
        };
        match shape {
            Shape::PerThread => self.scope("if let Some((i, out)) = s0.own()", &["i"], Self::work),
            Shape::GridStride => self.scope("for (i, out) in s0.own()", &["i"], Self::work),
            Shape::Chunks(size) => {
                let own = ["let Some((t, chunk)) = s0.own() else { return };", "let (t, chunk) = s0.own_partial();"];
                let is_partial = self.one_in(3);
                self.line(own[usize::from(is_partial)]);
                self.scope("for (j, out) in chunk.iter_mut().enumerate()", &["t", "i"], |it| {
                    it.line(format!("let i = t * {size} + j;"));
                    it.work();
                });
            }
            Shape::RowPerBlock | Shape::RowPerWarp => {
                self.line("let Some((y, row)) = s0.own() else { return };");
                self.scope("for (x, out) in row", &["i", "y", "x"], in_matrix);
            }
            Shape::PerThread2d => self.scope("if let Some(((x, y), out)) = s0.own()", &["i", "y", "x"], in_matrix),
            Shape::Reduction => self.scope("if let Some((i, mut row)) = s0.own()", &["i"], Self::reduction),
        }
    }

    fn work(&mut self) {
        self.line(if self.is_real { "let mut sum = 0.5f32;" } else { "let mut sum = 1u32;" });
        if self.kernel.is_elementwise {
            self.elementwise();
        } else {
            (0..self.pick(&[1, 1, 2, 2, 3, 4])).for_each(|_| self.statement(0));
        }
        if !self.is_write_only && self.one_in(3) {
            self.add("(*out)");
        }
        if self.one_in(5) {
            let condition = if self.one_in(2) { self.condition() } else { "sum.word() % 3 != 0".into() };
            self.scope(format!("if {condition}"), &[], Self::store);
        } else {
            self.store();
        }
    }

    fn reduction(&mut self) {
        self.line("let mut sum = 1u32;");
        let (columns, slice) = (self.scalar(Role::Width, "usize"), self.input(false));
        self.scope(format!("for x in thread::block_stride({columns})"), &["x"], |it| {
            it.add(&format!("s{slice}[at({slice}, i * {columns} + x)]"));
            if it.one_in(2) {
                it.statement(1);
            }
        });
        self.line("if one_is_picked() { return }");
        self.line("let sum = block::reduce(sum >> 12, op::Sum);");
        self.scope("if let Some((_, out)) = row.next()", &[], Self::store);
    }

    /// The accumulator as an element.
    pub fn result(&self, element: Element) -> String {
        format!("<{}>::of_{}(sum)", element.name, if self.is_real { "real" } else { "word" })
    }

    fn store(&mut self) {
        let result = self.result(self.kernel.slices[0].element);
        self.line(if self.is_write_only { format!("out.write({result});") } else { format!("*out = {result};") });
    }
}
