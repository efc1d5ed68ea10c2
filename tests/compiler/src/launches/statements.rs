//! Writes the statements that add to a thread's accumulator.

use super::kernel::Writer;
use super::parameters::Role::{Count, Divisor, Offset, Size, Victim};
use super::parameters::{Access, Element, Length};

impl Writer {
    /// Adds an element to the accumulator, in a way that depends on their order.
    pub fn add(&mut self, element: &str) {
        self.line(match self.is_real {
            true => format!("sum = sum * 0.75 + {element}.real();"),
            false => format!("sum = sum.wrapping_mul(31) ^ {element}.word();"),
        });
    }

    pub fn load(&mut self, index: &str) {
        let slice = self.input(false);
        self.add(&format!("s{slice}[at({slice}, {index})]"));
    }

    /// `depth` counts the loops and conditions that it is in.
    pub fn statement(&mut self, depth: u8) {
        let choice = if self.has_room() { self.random.u8(..if depth < 2 { 31 } else { 18 }) } else { 0 };
        match choice {
            0..5 => {
                let index = self.index();
                self.load(&index);
            }
            5 => {
                let (name, index) = (self.name("v"), self.index());
                self.line(format!("let {name} = {index};"));
                self.add(&format!("({name} as u32)"));
                self.load(&name);
                self.variables.push(name);
            }
            6 => self.arithmetic(),
            7 => self.assertion(),
            8 => {
                let index = self.index();
                self.optional(&index);
            }
            9 => self.with_own_length(),
            10 => self.local_array(),
            11 => self.table(),
            12 => self.atomic(),
            13 => {
                let (tokens, token, column) = (self.input(true), self.variable("usize"), self.variable("usize"));
                let dim = self.scalar(Size, "usize");
                self.load(&format!("s{tokens}[at({tokens}, {token} / {dim})] as usize * {dim} + {column} % {dim}"));
            }
            14 => self.neighbours(),
            15 | 16 => self.padded(),
            17 => self.row_of_contract(),
            18..21 => {
                let condition = self.condition();
                self.scope(format!("if {condition}"), &[], |it| it.statement(depth + 1));
                if self.one_in(3) {
                    self.scope("else", &[], |it| it.statement(depth + 1));
                }
            }
            21..27 => self.counted_loop(depth),
            27 | 28 => self.iterators(),
            _ => self.sparse_row(),
        }
    }

    /// Shows all bits of a value that is no index, and so may be huge or negative without a panic.
    pub fn arithmetic(&mut self) {
        let (ty, depth) = (self.index_type(), self.random.u8(1..3));
        let (value, offset) = (self.integer(ty, depth), self.scalar(Offset, ty));
        let (sign, operator) = (self.pick(&["+", "-", "*"]), self.pick(&["/", "%"]));
        let (name, divisor) = (self.name("wide"), self.uniform(Divisor, ty));
        self.line(format!("let {name} = (({value} {sign} {offset}) {operator} {divisor}) as u64;"));
        self.add(&format!("(({name} ^ {name} >> 31) as u32)"));
    }

    pub fn assertion(&mut self) {
        let ty = self.index_type();
        let condition = match self.random.u8(..4) {
            0 => format!("{} < {}", self.variable(ty), self.uniform(Count, ty)),
            _ => format!("(i as {ty}) != {}", self.scalar(Victim, ty)),
        };
        self.line(format!("assert!({condition});"));
    }

    pub fn optional(&mut self, index: &str) {
        let element = self.element();
        let slice = self.new_slice(element, Access::Optional, Length::Measured);
        self.scope(format!("if let Some(some) = s{slice}"), &[], |it| it.add(&format!("some[at({slice}, {index})]")));
    }

    fn with_own_length(&mut self) {
        let (element, index) = (self.element(), self.index());
        let slice = format!("s{}", self.new_slice(element, Access::Read, Length::Free));
        match self.random.u8(..5) {
            0 => self.add(&format!("{slice}[{index} % {slice}.len()]")),
            1 => self.add(&format!("{slice}[{index}.min({slice}.len() - 1)]")),
            2 => self.scope(format!("if let Some(it) = {slice}.get({index})"), &[], |it| it.add("it")),
            3 => self.scope(format!("for it in {slice}.iter().skip({index}).take(9)"), &[], |it| it.add("it")),
            _ => self.scope(format!("for (k, it) in {slice}.iter().enumerate()"), &[], |it| {
                it.add("it");
                it.load(&format!("{index} + k"));
            }),
        }
    }

    /// An index that is mostly below `len`.
    fn index_below(&mut self, len: usize) -> String {
        let index = self.index();
        match self.random.u8(..6) {
            0 => format!("{index} % {}", self.uniform(Divisor, "usize")),
            1 => format!("{index}.min({})", len - 1),
            2 => format!("sum.word() as usize % {len}"),
            _ => format!("{index} % {len}"),
        }
    }

    pub fn local_array(&mut self) {
        let (name, len) = (self.name("array"), self.pick(&[2, 3, 4, 5, 8, 9]));
        let ty = self.pick(&["u32", "u32", "f32", "u8", "u64", "Complex", "[u16; 3]"]);
        self.line(format!(
            "let mut {name}: [{ty}; {len}] = core::array::from_fn(|k| Element::of_word((i + 3 * k) as u32));"
        ));
        for _ in 0..self.random.u8(..3) {
            let index = self.index_below(len);
            self.line(format!("{name}[{index}] = Element::of_word(sum.word() + 5);"));
        }
        for _ in 0..self.random.u8(1..3) {
            let index = self.index_below(len);
            self.add(&format!("{name}[{index}]"));
        }
    }

    pub fn table(&mut self) {
        let len = self.pick(&[4, 16, 64, 200]);
        let len = *self.kernel.table.get_or_insert(len);
        let (index, count) = (self.index_below(len), self.uniform(Size, "usize"));
        let head = match self.random.u8(..6) {
            0 => format!("for it in table.iter().take({count})"),
            1 => format!("for it in table[{index}..].iter().step_by(3)"),
            2 => format!("for it in table[..{index}].iter().rev()"),
            3 => format!("for it in if {} {{ &table[1..3] }} else {{ &table[{index}..] }}", self.condition()),
            _ => return self.add(&format!("table[{index}]")),
        };
        self.scope(head, &[], |it| it.add("it"));
    }

    /// A slice gets one operation, whose order does not matter.
    fn atomic(&mut self) {
        let (index, operation) = (self.index(), self.pick(&["add", "add", "max", "xor"]));
        let slice = self.new_slice(Element::WORD, Access::Atomic, Length::Measured);
        self.line(format!("s{slice}[at({slice}, {index})].fetch_{operation}(sum.word(), Relaxed);"));
    }

    /// Several loads at constant distances along a row or down a column.
    fn neighbours(&mut self) {
        let (slice, count, first) = (self.input(false), self.pick(&[2, 3, 4, 4, 5]), self.variable("usize"));
        let (first, step) = if self.one_in(2) {
            (format!("{first} * {count}"), "1".into())
        } else {
            (first, self.scalar(Size, "usize"))
        };
        (0..count).for_each(|k| self.add(&format!("s{slice}[at({slice}, {first} + {k} * {step})]")));
    }

    /// A tap of a convolution, which may fall outside the row.
    fn padded(&mut self) {
        let (ty, name) = (self.pick(&["i32", "isize", "usize", "u32"]), self.name("tap"));
        let (centre, tap, row) = (self.variable(ty), self.variable(ty), self.variable("usize"));
        let (pad, width) = (self.uniform(Offset, ty), self.uniform(Size, ty));
        self.line(format!("let {name} = ({centre} + {tap}).wrapping_sub({pad});"));
        self.scope(format!("if {name} >= 0 && {name} < {width}"), &[], |it| {
            it.load(&format!("{row} * {width} as usize + {name} as usize"));
        });
    }

    /// A slice that has a row for each element of the output.
    fn row_of_contract(&mut self) {
        let (element, times, is_required) = (self.element(), self.scalar_index(Size), !self.one_in(3));
        let slice = self.new_slice(element, Access::Read, Length::Output { times: Some(times), is_required });
        let size = format!("({} as usize)", self.kernel.path(times));
        let index = match self.random.u8(..5) {
            0 => "k * len + i".into(),
            1 => format!("(i * {size} + k) / {size}"),
            2 => format!("i * {size} + k + {}", self.scalar(Offset, "usize")),
            _ => format!("i * {size} + k"),
        };
        self.scope(format!("for k in 0..{size}"), &[], |it| it.add(&format!("s{slice}[{index}]")));
    }

    fn counted_loop(&mut self, depth: u8) {
        let (ty, name) = (self.index_type(), self.name("k"));
        let start = match self.random.u8(..6) {
            0 => self.uniform(Offset, ty),
            1 => format!("({} % 4)", self.variable(ty)),
            _ => format!("0{ty}"),
        };
        let end = match self.random.u8(..8) {
            0 => format!("{}.min({})", self.variable(ty), self.uniform(Size, ty)),
            1 => format!("({} + {})", self.uniform(Size, ty), self.uniform(Offset, ty)),
            _ => self.uniform(Size, ty),
        };
        let mut advance = None;
        let head = match self.random.u8(..13) {
            0 | 1 => format!("for {name} in {start}..={end}"),
            2 => format!("for {name} in ({start}..{end}).rev()"),
            3 => format!("for {name} in ({start}..{end}).step_by({})", self.uniform(Divisor, "usize")),
            4 => format!("for {name} in thread::{}_stride({end} as usize * 20)", self.pick(&["block", "warp"])),
            5 | 6 => {
                let step = if self.one_in(3) { format!("{name} + 1") } else { self.uniform(Divisor, ty) };
                advance = Some(format!("{name} += {step};"));
                self.line(format!("let mut {name} = {start};"));
                format!("while {name} {} {end} * 3", self.pick(&["<", "<="]))
            }
            7 => {
                advance = Some(format!("{name} {};", self.pick(&["-= 1", "/= 2"])));
                self.line(format!("let mut {name} = {end};"));
                format!("while {name} > {start}")
            }
            _ => format!("for {name} in {start}..{end}"),
        };
        let (outer, counter) = (self.variable("usize"), format!("{name}u"));
        self.scope(head, &[&counter], |it| {
            it.line(format!("let {counter} = {name} as usize;"));
            for _ in 0..it.random.u8(1..3) {
                match it.random.u8(..5) {
                    0 => it.load_in_matrix(&outer, &counter),
                    1 => it.load_in_matrix(&counter, &outer),
                    _ => it.statement(depth + 1),
                }
            }
            if it.one_in(10) {
                let condition = if it.one_in(2) { it.condition() } else { "sum.word() % 7 == 0".into() };
                it.line(format!("if {condition} {{ break }}"));
            }
            advance.into_iter().for_each(|line| it.line(line));
        });
    }

    fn load_in_matrix(&mut self, row: &str, column: &str) {
        let width = self.uniform(Size, "usize");
        self.load(&format!("{row} * {width} + {column}"));
    }

    /// `count` elements of an input.
    fn part(&mut self, count: &str) -> String {
        let slice = self.input(false);
        let start = if self.one_in(2) { self.index() } else { format!("{} * {count}", self.variable("usize")) };
        match self.one_in(2) {
            true => format!("s{slice}[span({slice}, {start}, {count})..][..{count}]"),
            false => format!("s{slice}[span({slice}, {start}, {count})..{start} + {count}]"),
        }
    }

    fn iterators(&mut self) {
        let count = self.uniform(Size, "usize");
        let part = self.part(&count);
        let (head, elements): (_, &[_]) = match self.random.u8(..7) {
            0 | 1 => (format!("for (a, b) in {part}.iter().zip(&{})", self.part(&count)), &["a", "b"]),
            2 => (format!("for a in {part}.iter().rev()"), &["a"]),
            3 => (format!("for a in {part}.iter().step_by({})", self.uniform(Divisor, "usize")), &["a"]),
            4 => (format!("for a in {part}.{}(2)", self.pick(&["windows", "chunks_exact"])), &["a[1]", "a[0]"]),
            _ => (format!("for a in &{part}"), &["a"]),
        };
        self.scope(head, &[], |it| elements.iter().for_each(|element| it.add(element)));
    }

    /// A row of a matrix in the CSR format, times a vector.
    fn sparse_row(&mut self) {
        let starts = self.new_slice(Element::STARTS, Access::Read, Length::Measured);
        let (row, columns) = (self.variable("usize"), self.input(true));
        let [start, end] = [0, 1].map(|next| format!("s{starts}[at({starts}, {row} + {next})]"));
        let head = match self.random.u8(..3) {
            0 => format!("for k in ({start}..{end}).map(|k| k as usize)"),
            1 => format!("for k in ({start} as usize + i % 2..{end} as usize).step_by(2)"),
            _ => format!("for k in {start} as usize..{end} as usize"),
        };
        self.scope(head, &[], |it| {
            it.load("k");
            it.load(&format!("s{columns}[at({columns}, k)] as usize"));
        });
    }
}
