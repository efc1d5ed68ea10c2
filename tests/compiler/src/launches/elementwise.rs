//! Writes the short bodies without loops that may get a wide variant.

use super::kernel::Writer;
use super::parameters::Role::{Count, Divisor, Offset};
use super::parameters::{Access, Element, Length};
use super::shapes::Shape;

const AS_OUTPUT: Length = Length::Output { times: None, is_required: false };

impl Writer {
    pub fn elementwise(&mut self) {
        if self.one_in(5) {
            let count = self.uniform(Count, "usize");
            self.line(format!("if i >= {count} {{ return }}"));
        }
        (0..self.pick(&[0, 1, 1, 1, 2, 2, 3])).for_each(|_| self.stream());
        for _ in 0..self.pick(&[0, 1, 1, 2]) {
            self.twist();
        }
    }

    /// Reads a slice in which each thread has its own elements.
    fn stream(&mut self) {
        let element = self.element();
        match self.random.u8(..8) {
            0 | 1 => {
                let slice = self.new_slice(element, Access::Read, Length::Output { times: None, is_required: true });
                self.add(&format!("s{slice}[i]"));
            }
            2 => {
                let (slice, stride) = (self.input(false), self.random.u8(2..5));
                for _ in 0..self.random.u8(1..=stride) {
                    let lane = self.random.u8(..stride);
                    self.add(&format!("s{slice}[at({slice}, {stride} * i + {lane})]"));
                }
            }
            3 => {
                let slice = self.new_slice(element, Access::Read, AS_OUTPUT);
                self.scope(format!("if let Some(it) = s{slice}.get(i)"), &[], |it| it.add("it"));
            }
            _ => self.load("i"),
        }
    }

    fn twist(&mut self) {
        match self.random.u8(..14) {
            0 => {
                let (bytes, mask) = (self.new_slice(Element::BYTE, Access::Read, AS_OUTPUT), self.pick(&[15, 255]));
                self.load(&format!("(s{bytes}[i] & {mask}) as usize"));
            }
            1 => {
                let (operator, divisor) = (self.pick(&["/", "%"]), self.uniform(Divisor, "usize"));
                self.load(&format!("i {operator} {divisor}"));
            }
            2 => {
                let register = self.pick(&["thread_idx", "block_idx", "block_dim", "grid_dim"]);
                let axis = self.pick(&["x", "x", "x", "y"]);
                self.add(&format!("thread::{register}().{axis}"));
            }
            3 => self.assertion(),
            4 => self.optional("i"),
            5 => {
                let condition = if self.one_in(2) { self.condition() } else { "sum.word() & 4 == 0".into() };
                self.scope(format!("if {condition}"), &[], Self::stream);
            }
            6 if self.kernel.shape == Shape::PerThread => {
                let element = self.element();
                let (slice, result) = (self.new_slice(element, Access::Owned, AS_OUTPUT), self.result(element));
                self.line(format!("if let Some((_, second)) = s{slice}.own() {{ *second = {result} }}"));
            }
            7 => {
                let offset = self.uniform(Offset, "usize");
                self.load(&format!("i + {offset}"));
            }
            8 => self.arithmetic(),
            9 => self.local_array(),
            10 => {
                let indices = self.input(true);
                self.load(&format!("s{indices}[at({indices}, i)] as usize"));
            }
            _ => self.compare_bytes(),
        }
    }

    fn compare_bytes(&mut self) {
        let (ty, name) = (self.pick(&["u8", "u8", "i8"]), self.name("byte"));
        let slice = self.new_slice(Element::BYTE, Access::Read, Length::Measured);
        let (limit, constant) = (self.scalar(Offset, ty), self.random.u8(1..128));
        self.line(format!("let {name} = s{slice}[at({slice}, i)] as {ty};"));
        let value = match self.random.u8(..6) {
            0 => format!("{name}.max({limit}).min({constant})"),
            1 => format!("{name}.saturating_{}({limit})", self.pick(&["add", "sub"])),
            2 => format!("(if {name}.wrapping_sub({constant}) < 26 {{ {name} ^ 32 }} else {{ {name} }})"),
            3 => format!("{name}.abs_diff(sum.word() as {ty})"),
            4 => format!("(({name}.wrapping_add({limit}) >= {constant}) as u8)"),
            _ => format!("(if {name} > (sum.word() as {ty}) {{ {name} >> 1 }} else {{ {limit} }})"),
        };
        self.add(&value);
    }
}
