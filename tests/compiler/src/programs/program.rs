//! One program: its types, its functions, and what is in scope while they are written.

use std::rc::Rc;

use fastrand::Rng;

use super::types::{Definition, Type};

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub mutable: bool,
}

/// A function or a closure. Each takes the digest first.
#[derive(Clone)]
pub struct Function {
    pub name: String,
    /// Each type, and whether it is passed by reference.
    pub params: Vec<(Type, bool)>,
    pub result: Type,
}

pub struct Program {
    pub random: Rng,
    /// A program keeps to a few types, so that its values meet each other.
    scalars: Vec<Type>,
    pub aggregates: Vec<Type>,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub loop_depth: u32,
    /// Whether it is to be differentiated, and so has mostly floats, of moderate size.
    pub is_smooth: bool,
    names: u32,
}

impl Program {
    pub fn write(seed: u64) -> String {
        Self::write_with(seed, false, Self::run)
    }

    /// One whose `run` takes four floats too, and returns one.
    pub fn write_smooth(seed: u64) -> String {
        Self::write_with(seed, true, Self::run_smooth)
    }

    fn write_with(seed: u64, is_smooth: bool, run: fn(&mut Self) -> String) -> String {
        let mut program = Self {
            random: Rng::with_seed(seed),
            scalars: Vec::new(),
            aggregates: Vec::new(),
            variables: Vec::new(),
            functions: Vec::new(),
            loop_depth: 0,
            is_smooth,
            names: 0,
        };
        program.scalars = vec![program.any_integer(), program.any_integer(), program.any_float()];
        let mut text = program.repeat(1, 3, "", Self::aggregate);
        text += &program.repeat(0, 2, "", Self::function);
        text + &run(&mut program)
    }

    /// Joins from `least` to `most` pieces.
    pub fn repeat(
        &mut self,
        least: u32,
        most: u32,
        between: &str,
        mut piece: impl FnMut(&mut Self) -> String,
    ) -> String {
        (0..self.random.u32(least..=most)).map(|_| piece(self)).collect::<Vec<_>>().join(between)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn pick_if_any<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        (!choices.is_empty()).then(|| self.pick(choices))
    }

    pub fn one_in(&mut self, cases: u32) -> bool {
        self.random.u32(..cases) == 0
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn declare(&mut self, ty: &Type, mutable: bool) -> String {
        let name = self.name("v");
        self.variables.push(Variable { name: name.clone(), ty: ty.clone(), mutable });
        name
    }

    /// Forgets afterwards what `write` declares.
    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let (variables, functions) = (self.variables.len(), self.functions.len());
        let written = write(self);
        self.variables.truncate(variables);
        self.functions.truncate(functions);
        written
    }

    fn any_integer(&mut self) -> Type {
        Type::Integer { signed: self.random.bool(), bits: self.pick(&[8, 8, 16, 16, 32, 32, 64, 64, 128]) }
    }

    fn any_float(&mut self) -> Type {
        Type::Float { bits: self.pick(&[32, 64]) }
    }

    pub fn integer(&mut self) -> Type {
        if self.one_in(5) { self.any_integer() } else { self.scalars[self.random.usize(..2)].clone() }
    }

    pub fn number(&mut self) -> Type {
        match self.random.u8(..12) {
            0 => self.any_float(),
            1..4 => self.scalars[2].clone(),
            4..10 if self.is_smooth => self.scalars[2].clone(),
            _ => self.integer(),
        }
    }

    pub fn any_type(&mut self) -> Type {
        match self.random.u8(..10) {
            0 => Type::Bool,
            1..4 => self.pick_if_any(&self.aggregates.clone()).unwrap_or(Type::Bool),
            _ => self.number(),
        }
    }

    fn aggregate(&mut self) -> String {
        let parts = (0..self.random.u8(1..4)).map(|_| self.any_type()).collect();
        let definition = Rc::new(Definition { name: self.name("T"), parts });
        let (ty, reprs) = match self.random.u8(..4) {
            0 => (Type::Struct(definition), ["Rust", "C", "C, packed"]),
            1 => (Type::Enum(definition), ["Rust", "Rust", "u8"]),
            _ => (Type::Array(Rc::new(self.number()), self.random.usize(2..6)), [""; 3]),
        };
        self.aggregates.push(ty.clone());
        ty.declaration(self.pick(&reprs))
    }

    /// Declares parameters. Returns the signature, and the text between the brackets.
    pub fn signature(&mut self) -> (Function, String) {
        let mut params = Vec::new();
        let list = self.repeat(1, 3, ", ", |this| {
            let (ty, by_reference) = (this.any_type(), this.one_in(3));
            let name = this.declare(&ty, true);
            params.push((ty.clone(), by_reference));
            if by_reference { format!("&(mut {name}): &{ty}") } else { format!("mut {name}: {ty}") }
        });
        (Function { name: self.name("f"), params, result: self.any_type() }, format!("d: &Cell<u64>, {list}"))
    }

    fn function(&mut self) -> String {
        let inline = self.pick(&["#[inline(never)] ", "#[inline(never)] ", "#[inline(always)] ", ""]);
        let (function, text) = self.scoped(|this| {
            let (function, params) = this.signature();
            let body = this.repeat(1, 2, "", |this| this.statement(1));
            let (Function { name, result, .. }, value) = (&function, this.expression(&function.result, 2));
            let text = format!("{inline}fn {name}({params}) -> {result} {{\n{body}{value}\n}}\n");
            (function, text)
        });
        self.functions.push(function);
        text
    }

    fn run(&mut self) -> String {
        let mut text = "pub fn run(input: &[u64; 8]) -> u64 {\nlet d = &Cell::new(0);\n".to_owned();
        for (i, ty) in [self.scalars.clone(), self.scalars.clone()].concat().iter().enumerate() {
            let value = match ty {
                Type::Integer { bits: 128, .. } => format!("(input[{i}] as {ty}) << 64 ^ input[{}] as {ty}", 6 + i % 2),
                Type::Float { bits } if self.one_in(3) => format!("{ty}::from_bits(input[{i}] as u{bits}).tame()"),
                Type::Float { .. } => format!("input[{i}] as i16 as {ty} * 0.37"),
                _ => format!("input[{i}] as {ty}"),
            };
            text += &format!("let mut {} = {value};\n", self.declare(ty, true));
        }
        self.finish(text)
    }

    fn run_smooth(&mut self) -> String {
        let mut text = "pub fn run(x: &[f64; 4], input: &[u64; 8]) -> f64 {\nlet d = &Cell::new(0.0);\n".to_owned();
        for (i, which) in [2, 2, 2, 2, 0, 1].into_iter().enumerate() {
            let (ty, from) = (self.scalars[which].clone(), if which == 2 { "x" } else { "input" });
            text += &format!("let mut {} = {from}[{i}] as {ty};\n", self.declare(&ty, true));
        }
        self.finish(text)
    }

    /// The rest of `run`, after its first variables.
    fn finish(&mut self, mut text: String) -> String {
        for ty in self.aggregates.clone() {
            text += &self.binding(&ty, 1);
        }
        text += &self.repeat(4, 7, "", |this| this.statement(2));
        text.extend(self.variables.iter().map(|variable| format!("{}.note(d); ", variable.name)));
        text + "\nd.get()\n}\n"
    }
}
