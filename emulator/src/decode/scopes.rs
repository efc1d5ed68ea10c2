//! What names stand for.

use rustc_hash::FxHashMap;
use warpsmith_ptx::syntax::Variable;

use crate::LoadError;
use crate::exec::Reg;
use crate::program::SystemCall;
use crate::types::{Space, Type};

/// A variable in memory.
#[derive(Clone, Copy)]
pub(super) struct Storage {
    /// The space that it was declared in.
    pub space: Space,
    /// Whether it lies in its function's frame, and so in local memory, with `address` as its offset there.
    pub in_frame: bool,
    pub address: u64,
    pub size: u64,
    pub align: u64,
    pub element_size: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Symbol {
    /// `vector` registers in a row.
    Register {
        reg: Reg,
        ty: Type,
        vector: u32,
    },
    Variable(Storage),
    Function(u32),
    System(SystemCall),
    /// Declared, but defined nowhere.
    External,
    /// The block that a label starts.
    Label(u32),
    /// An index into the function's prototypes.
    Callees(usize),
    /// An index into the function's tables.
    BranchTargets(usize),
}

/// What the names of `%r<100>` stand for.
#[derive(Clone, Copy)]
pub(super) enum Range {
    /// They get their slots only when they are used.
    Registers { ty: Type, vector: u32 },
    /// They are the elements of this array.
    Variables(Storage),
}

#[derive(Default)]
pub(super) struct Scope<'a> {
    pub symbols: FxHashMap<&'a str, Symbol>,
    ranges: FxHashMap<&'a str, (u64, Range)>,
}

fn defined_twice(line: u32, name: &str) -> LoadError {
    LoadError::invalid(line, format!("`{name}` is defined twice"))
}

impl<'a> Scope<'a> {
    pub fn define(&mut self, line: u32, name: &'a str, symbol: Symbol) -> Result<(), LoadError> {
        match self.symbols.insert(name, symbol) {
            None => Ok(()),
            Some(_) => Err(defined_twice(line, name)),
        }
    }

    pub fn define_range(&mut self, variable: &Variable<'a>, count: u64, range: Range) -> Result<(), LoadError> {
        match self.ranges.insert(variable.name, (count, range)) {
            None => Ok(()),
            Some(_) => Err(defined_twice(variable.line, variable.name)),
        }
    }

    /// Defines a variable in memory, or a range of them.
    pub fn define_variable(&mut self, variable: &Variable<'a>, storage: Storage) -> Result<(), LoadError> {
        match variable.range {
            Some(count) => self.define_range(variable, count, Range::Variables(storage)),
            None => self.define(variable.line, variable.name, Symbol::Variable(storage)),
        }
    }

    /// What `name` stands for. `new_register` gives a register of a range its slots.
    pub fn find(&mut self, name: &'a str, new_register: impl FnOnce(Type, u32) -> Symbol) -> Option<Symbol> {
        if let Some(&symbol) = self.symbols.get(name) {
            return Some(symbol);
        }
        let symbol = match self.range_of(name)? {
            (Range::Registers { ty, vector }, _) => new_register(ty, vector),
            (Range::Variables(all), index) => Symbol::Variable(Storage {
                address: all.address + index * all.element_size,
                size: all.element_size,
                ..all
            }),
        };
        self.symbols.insert(name, symbol);
        Some(symbol)
    }

    /// `None` if this scope does not declare `name`.
    pub fn is_predicate(&self, name: &str) -> Option<bool> {
        match self.symbols.get(name) {
            Some(symbol) => Some(matches!(symbol, Symbol::Register { ty: Type::Pred, .. })),
            None => Some(matches!(self.range_of(name)?.0, Range::Registers { ty: Type::Pred, .. })),
        }
    }

    /// The range that has a member called `name`, and its index there.
    fn range_of(&self, name: &str) -> Option<(Range, u64)> {
        let digits = name.bytes().rev().take_while(u8::is_ascii_digit).take(20).count();
        (name.len() - digits..name.len()).find_map(|at| {
            let (prefix, index) = name.split_at(at);
            let &(count, range) = self.ranges.get(prefix).filter(|_| index == "0" || !index.starts_with('0'))?;
            Some((range, index.parse().ok().filter(|&index| index < count)?))
        })
    }
}
