//! Writes indices and conditions.

use super::kernel::Writer;
use super::parameters::Role::{self, Count, Divisor, Flag, Offset, Size};

impl Writer {
    /// A `usize`, which may have been computed in another type.
    pub fn index(&mut self) -> String {
        let (ty, depth) = (self.index_type(), self.pick(&[0, 1, 1, 1, 2, 2, 3]));
        let index = self.integer(ty, depth);
        if ty == "usize" { index } else { format!("({index} as usize)") }
    }

    pub fn index_type(&mut self) -> &'static str {
        if self.one_in(4) { self.pick(&["usize", "u32", "i32", "isize", "u64"]) } else { self.usual_type }
    }

    /// The later variables, which belong to inner loops, are likelier.
    pub fn variable(&mut self, ty: &str) -> String {
        let count = self.variables.len();
        let name = &self.variables[self.random.usize(..count).max(self.random.usize(..count))];
        if ty == "usize" { name.clone() } else { format!("({name} as {ty})") }
    }

    /// A value that is the same in all threads.
    pub fn uniform(&mut self, role: Role, ty: &str) -> String {
        match (role, self.random.u8(..12)) {
            (Size | Divisor, 0..2) => format!("{}{ty}", self.pick(&[2, 3, 4, 5, 7, 8, 16])),
            (Size | Divisor, 2..4) if self.kernel.shape.has_width() => self.scalar(Role::Width, ty),
            (Divisor, 4) => format!("({} * {})", self.scalar(Size, ty), self.scalar(Divisor, ty)),
            (Divisor, 5) => self.scalar(Size, ty),
            (Offset, 0..4) => format!("{}{ty}", self.random.u8(1..4)),
            (Offset, 4) => format!("({} / 2)", self.scalar(Size, ty)),
            (Count, 0..3) => format!("(len as {ty})"),
            (Count, 3) => format!("({} * {})", self.scalar(Size, ty), self.scalar(Size, ty)),
            _ => self.scalar(role, ty),
        }
    }

    /// An operand of the type `ty`, which needs no further parentheses.
    pub fn integer(&mut self, ty: &'static str, depth: u8) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            if self.one_in(16) {
                let register = self.pick(&["thread_idx", "block_idx", "block_dim", "grid_dim"]);
                return format!("(thread::{register}().x as {ty})");
            }
            return self.variable(ty);
        };
        let (a, small) = (self.integer(ty, depth), self.random.u8(1..5));
        match self.random.u8(..34) {
            0..5 => format!("({a} * {} + {})", self.uniform(Size, ty), self.variable(ty)),
            5 => format!("({a} * {})", self.uniform(Size, ty)),
            6 => format!("({a} * {small} + {})", self.random.u8(..small)),
            7 | 8 => format!("({a} + {})", self.uniform(Offset, ty)),
            9 => format!("({a} + {})", self.integer(ty, depth)),
            10 => format!("({a} + {} - {})", self.uniform(Size, ty), self.uniform(Offset, ty)),
            11..14 => format!("({a} / {})", self.uniform(Divisor, ty)),
            14..17 => format!("({a} % {})", self.uniform(Divisor, ty)),
            17 => {
                let divisor = self.uniform(Divisor, ty);
                format!("({a} % {divisor} * {} + {a} / {divisor})", self.uniform(Size, ty))
            }
            18 => format!("{a}.min({} - 1)", self.uniform(Count, ty)),
            19 => format!("({a} - {}).max(0).min({})", self.uniform(Offset, ty), self.uniform(Count, ty)),
            20 => format!("{a}.saturating_sub({})", self.uniform(Offset, ty)),
            21 => {
                let signed = self.pick(&["i32", "isize"]);
                let (offset, count) = (self.uniform(Offset, signed), self.uniform(Count, signed));
                format!("(({a} as {signed} - {offset}).clamp(0, {count} - 1) as {ty})")
            }
            22 => format!("({a} - {}).rem_euclid({})", self.uniform(Offset, ty), self.uniform(Divisor, ty)),
            23 => format!("({a} {} {small})", self.pick(&[">>", ">>", "<<"])),
            24 => format!("({a} {} ({} & 3))", self.pick(&[">>", "<<"]), self.scalar(Offset, "u32")),
            25 => format!("({a} {})", self.pick(&["& 7", "& 31", "& !3", "| 1", "^ 1", "^ 16", "& 0xff"])),
            26 => format!("({a} & ({} - 1))", self.uniform(Divisor, ty)),
            27 => format!("({a} as {} as {ty})", self.pick(&["u8", "u16", "i16", "u32", "i32", "u64"])),
            28 => format!("({} - 1 - {a})", self.uniform(Count, ty)),
            29 => format!("(if {} {{ {a} }} else {{ {} }})", self.condition(), self.integer(ty, depth)),
            30 => format!("({a}.abs_diff({}) as {ty})", self.uniform(Offset, ty)),
            31 => {
                // It wraps for most values, and the remainder makes an index of it again.
                let factor = self.pick(&["0x0100_0193", "0x7fff_ffff", "65_537"]);
                format!("{a}.wrapping_mul({factor}).rem_euclid({})", self.uniform(Divisor, ty))
            }
            _ => {
                let slice = self.input(true);
                format!("(s{slice}[at({slice}, {a} as usize)] as {ty})")
            }
        }
    }

    pub fn condition(&mut self) -> String {
        let (ty, depth) = (self.index_type(), self.pick(&[0, 0, 1]));
        let a = self.integer(ty, depth);
        match self.random.u8(..10) {
            0 | 1 => self.scalar(Flag, "bool"),
            2..5 => format!("{a} {} {}", self.pick(&["<", "<", "<=", ">=", "!="]), self.uniform(Count, ty)),
            5 => format!("{a} {} {}", self.pick(&[">", ">=", "=="]), self.uniform(Offset, ty)),
            6 => format!("{a} % {} == 0", self.uniform(Divisor, ty)),
            7 => format!("{a} {} {}", self.pick(&["<", "<="]), self.variable(ty)),
            8 => format!("{} > {}", self.scalar(Size, ty), self.uniform(Offset, ty)),
            _ => format!("{a} > 0 {} {a} + 1 < {}", self.pick(&["&&", "&&", "||"]), self.uniform(Count, ty)),
        }
    }
}
