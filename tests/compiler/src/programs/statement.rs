//! Statements. Loops run a few times at most, and a function calls only earlier ones.

use super::program::{Function, Program};
use super::types::{Type, U32};

impl Program {
    /// `depth` limits the nesting of blocks.
    pub fn statement(&mut self, depth: u32) -> String {
        let written = match self.random.u8(..if depth == 0 { 10 } else { 18 }) {
            0..4 => self.assignment(),
            4 => self.slice_operation(),
            5 | 6 => self
                .pick_if_any(&self.functions.clone())
                .and_then(|Function { result, .. }| Some(format!("{}.note(d);\n", self.call(&result, 1)?))),
            7 | 8 if self.loop_depth > 0 => {
                let (condition, jump) = (self.expression(&Type::Bool, 1), self.pick(&["break", "continue"]));
                Some(format!("if {condition} {{ {jump} 'loop{}; }}\n", self.random.u32(1..=self.loop_depth)))
            }
            10 | 11 => {
                let (condition, yes, no) = (self.expression(&Type::Bool, 2), self.block(depth), self.block(1));
                Some(format!("if {condition} {yes} else {no}\n"))
            }
            12 => Some(self.matching(|this| this.block(1)) + ";\n"),
            13..17 => Some(self.repetition(depth)),
            17 => Some(self.closure()),
            _ => None,
        };
        written.unwrap_or_else(|| {
            let ty = self.any_type();
            let binding = self.binding(&ty, 2);
            format!("{binding}{}.note(d);\n", self.variables[self.variables.len() - 1].name)
        })
    }

    pub fn binding(&mut self, ty: &Type, depth: u32) -> String {
        let value = self.expression(ty, depth);
        format!("let mut {}: {ty} = {value};\n", self.declare(ty, true))
    }

    fn block(&mut self, depth: u32) -> String {
        self.scoped(|this| format!("{{\n{}}}", this.repeat(1, depth + 1, "", |this| this.statement(depth - 1))))
    }

    fn assignment(&mut self) -> Option<String> {
        let (place, ty) = self.place(true, |_| true)?;
        let depth = self.random.u32(1..=3);
        Some(format!("{place} = {};\n", self.expression(&ty, depth)))
    }

    fn slice_operation(&mut self) -> Option<String> {
        let (slice, element) = self.slice(true)?;
        let value = self.expression(&element, 1);
        let operation = self.pick(&[
            "s.reverse()",
            "s.fill(x)",
            "s.contains(&x).note(d)",
            "if let [first, .., last] = s { *last = core::mem::replace(first, x) }",
            "if s.len() > 1 { s.copy_within(1.., 0) }",
            "if let Some(end) = s.len().checked_sub(1) { s.copy_within(..end, 1) }",
            "for e in s { if *e < x { *e = x } }",
            "(s[..s.len() / 2] == s[s.len().div_ceil(2)..]).note(d)",
        ]);
        Some(format!("{{ let x = {value}; let s = &mut {slice}; {operation}; }}\n"))
    }

    fn repetition(&mut self, depth: u32) -> String {
        let count = if self.one_in(4) { "3u32".into() } else { format!("{} % 6", self.expression(&U32, 1)) };
        let condition = self.expression(&Type::Bool, 1);
        self.loop_depth += 1;
        let label = format!("'loop{}", self.loop_depth);
        let (i, body) = self.scoped(|this| (this.declare(&U32, false), this.block(depth)));
        self.loop_depth -= 1;
        match self.random.u8(..6) {
            4 => format!(
                "let (mut {i}, mut {i}_end) = (0u32, {count}); {label}: while {i} < {i}_end {{ {i} += 1; {i}_end -= 1; {body} }}\n"
            ),
            5 => format!(
                "let (mut {i}, {i}_end) = (0u32, {count}); {label}: while {i} == 0 || {i} < {i}_end {{ {i} += 1; {body} }}\n"
            ),
            0 => format!("{label}: for {i} in (0..={count}).rev() {body}\n"),
            1 => format!("let mut {i} = {count}; {label}: while {i} > 0 && {condition} {{ {i} -= 1; {body} }}\n"),
            _ => format!("{label}: for {i} in 0..{count} {body}\n"),
        }
    }

    /// Declares a closure that copies what it uses, or a choice of two behind a trait object.
    fn closure(&mut self) -> String {
        let condition = self.expression(&Type::Bool, 1);
        let (function, [first, second]) = self.scoped(|this| {
            let (function, params) = this.signature();
            let result = function.result.clone();
            (function, [(); 2].map(|()| format!("move |{params}| -> {result} {{ {} }}", this.expression(&result, 2))))
        });
        let Function { name, params, result } = function.clone();
        let mut text = if self.one_in(2) {
            let param = |(ty, by_reference): &(Type, bool)| format!(", {}{ty}", if *by_reference { "&" } else { "" });
            let ty = format!("&dyn Fn(&Cell<u64>{}) -> {result}", params.iter().map(param).collect::<String>());
            format!("let {name}: {ty} = if {condition} {{ &{first} }} else {{ &{second} }};\n")
        } else {
            format!("let {name} = {first};\n")
        };
        self.functions.push(function);
        text.extend(self.call(&result, 1).map(|call| call + ".note(d);\n"));
        text
    }
}
