//! What names stand for.

use std::collections::HashMap;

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
    Callees,
    /// An index into the function's tables.
    BranchTargets(usize),
}

/// `%r<100>`: registers that get their slots only when they are used.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub count: u64,
    pub ty: Type,
    pub vector: u32,
}

#[derive(Default)]
pub(super) struct Scope<'a> {
    pub symbols: HashMap<&'a str, Symbol>,
    pub ranges: HashMap<&'a str, Range>,
}

pub(super) fn defined_twice(line: u32, name: &str) -> LoadError {
    LoadError::invalid(line, format!("`{name}` is defined twice"))
}

impl<'a> Scope<'a> {
    pub fn define(&mut self, line: u32, name: &'a str, symbol: Symbol) -> Result<(), LoadError> {
        match self.symbols.insert(name, symbol) {
            None => Ok(()),
            Some(_) => Err(defined_twice(line, name)),
        }
    }

    /// The range that has a register called `name`.
    pub fn range_of(&self, name: &str) -> Option<Range> {
        let digits = name.bytes().rev().take_while(u8::is_ascii_digit).take(20).count();
        (name.len() - digits..name.len()).find_map(|at| {
            let (prefix, index) = name.split_at(at);
            let canonical = index == "0" || !index.starts_with('0');
            self.ranges
                .get(prefix)
                .copied()
                .filter(|range| canonical && index.parse().is_ok_and(|i: u64| i < range.count))
        })
    }
}
