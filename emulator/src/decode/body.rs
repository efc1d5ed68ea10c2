//! One function: its scopes, registers and frame, and the blocks that its statements form.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use warpsmith_ptx::syntax::{self, Statement, StatementKind};

use super::globals::{Globals, measure, unresolved};
use super::scopes::{Range, Scope, Storage, Symbol};
use super::{Decoder, directives, discards, flow, order};
use crate::exec::{Class, Reg, Window};
use crate::program::{Block, CallSlot, Control, DYNAMIC_SHARED, FIRST_ADDRESS, Function, SharedVariable, Site};
use crate::types::{Space, Type};
use crate::{LoadError, LoadErrorKind, Param};

/// What a kernel that reaches a function must provide for.
#[derive(Default)]
pub(super) struct Uses {
    pub callees: BTreeSet<u32>,
    pub calls_indirectly: bool,
    pub heap: bool,
    pub bulk: bool,
    pub dynamic_align: u64,
    pub shared: BTreeSet<SharedVariable>,
    pub kernel_params: Vec<Param>,
}

pub(super) struct Body<'g, 'a> {
    pub globals: &'g mut Globals<'a>,
    pub is_entry: bool,
    pub uses: Uses,
    /// From `.branchtargets`: the labels of each.
    pub tables: Vec<&'a [syntax::Labels<'a>]>,
    /// From `.callprototype` and `.calltargets`: the parameters of each.
    pub prototypes: Vec<&'a [syntax::Variable<'a>]>,
    pub function: Function,
    /// Whether the last `.loc` names line 0.
    pub is_at_line_zero: bool,
    /// The block that instructions are added to.
    current: usize,
    /// Each with the end of the frame when it was opened.
    scopes: Vec<(Scope<'a>, u64)>,
    frame_end: u64,
    /// Closing a scope frees its `.param` variables, but nothing below the last `.local` one.
    frame_floor: u64,
    constants: FxHashMap<(Class, u64), Reg>,
    shared_addresses: FxHashMap<(Class, u64, u64), Reg>,
    /// Registers that an instruction needs only while it executes, and how many of them the present one has taken.
    temporaries: [Vec<Reg>; 3],
    temporaries_taken: [usize; 3],
    carry: Option<Reg>,
}

impl<'g, 'a> Body<'g, 'a> {
    pub fn decode(
        globals: &'g mut Globals<'a>,
        definition: &'a syntax::Function<'a>,
    ) -> Result<(Function, Uses), LoadError> {
        let function = Function {
            name: definition.name.to_owned(),
            blocks: vec![Block::default()],
            // `Reg::FRAME` is there from the start.
            registers: Window([0, 0, 1]),
            frame_align: 1,
            ..Function::default()
        };
        let mut body = Self {
            globals,
            is_entry: definition.is_entry,
            uses: Uses::default(),
            tables: Vec::new(),
            prototypes: Vec::new(),
            function,
            is_at_line_zero: false,
            current: 0,
            scopes: vec![Default::default()],
            frame_end: 0,
            frame_floor: 0,
            constants: FxHashMap::default(),
            shared_addresses: FxHashMap::default(),
            temporaries: Default::default(),
            temporaries_taken: [0; 3],
            carry: None,
        };
        body.declare_signature(&definition.signature)?;
        body.statements(definition.body.as_deref().unwrap_or_default(), definition.line)?;
        let Self { mut function, uses, .. } = body;
        function.blocks = order::for_reconvergence(function.blocks, definition.line)?;
        flow::complete(&mut function, definition.is_entry);
        discards::find(&mut function);
        Ok((function, uses))
    }

    fn declare_signature(&mut self, signature: &'a syntax::Signature<'a>) -> Result<(), LoadError> {
        if !self.is_entry {
            let mut places = |list: &'a [_]| {
                list.iter().map(|param| self.declare_param(param)).collect::<Result<Vec<_>, _>>().map(|it| it.concat())
            };
            (self.function.results, self.function.params) = (places(&signature.results)?, places(&signature.params)?);
            return Ok(());
        }
        if let Some(odd) = signature.results.iter().chain(signature.params.iter().filter(|p| p.space.is_none())).next()
        {
            return Err(LoadError::invalid(odd.line, "a kernel has only `.param` parameters, and no results"));
        }
        let mut end = 0u64;
        for param in &signature.params {
            let storage = measure(param, Space::Param)?;
            let offset = end.next_multiple_of(storage.align);
            end = (offset + storage.size).min(1 << 41);
            let (size, align) = (storage.size as usize, storage.align as usize);
            self.uses.kernel_params.push(Param { offset: offset as usize, size, align });
            let symbol = Symbol::Variable(Storage { address: FIRST_ADDRESS + offset, ..storage });
            self.scope().define(param.line, param.name, symbol)?;
        }
        Ok(())
    }

    fn declare_param(&mut self, param: &'a syntax::Variable<'a>) -> Result<Vec<CallSlot>, LoadError> {
        self.declare(param)?;
        let symbol = self.scope().symbols.get(param.name).copied();
        symbol.and_then(places).ok_or_else(|| LoadError::invalid(param.line, "a parameter cannot be a range"))
    }

    fn statements(&mut self, statements: &'a [Statement<'a>], first_line: u32) -> Result<(), LoadError> {
        let mut scopes = self.collect_labels(statements)?.into_iter();
        self.scopes.extend(scopes.next().map(|scope| (scope, self.frame_end)));
        let mut site = Site { line: first_line, source: None };
        for statement in statements {
            match &statement.kind {
                StatementKind::Open => self.scopes.extend(scopes.next().map(|scope| (scope, self.frame_end))),
                StatementKind::Close => {
                    self.frame_end = self.scopes.pop().map_or(0, |scope| scope.1).max(self.frame_floor)
                }
                StatementKind::Declare(variables) => {
                    variables.iter().try_for_each(|variable| self.declare(variable))?
                }
                StatementKind::Label { line, name } => {
                    if let Some(&Symbol::Label(block)) = self.scope().symbols.get(name) {
                        self.block().next = block;
                        self.current = block as usize;
                        self.block().site = Site { line: *line, ..site };
                    }
                }
                StatementKind::Callees { .. } | StatementKind::BranchTargets { .. } => {}
                StatementKind::Comment | StatementKind::Pragma | StatementKind::Function(_) => {}
                &StatementKind::Location { file, line, .. } => {
                    // Compilers give line 0 to code merged from several lines. Reports name the previous `.loc` for it.
                    self.is_at_line_zero = line == 0;
                    site.source = if line == 0 { site.source } else { Some((file, line)) };
                }
                StatementKind::Instruction(instruction) => {
                    site.line = instruction.line;
                    self.temporaries_taken = [0; 3];
                    Decoder::decode(self, instruction, site)?;
                }
            }
        }
        self.block().control = Control::Return;
        Ok(())
    }

    /// Each scope, in the order in which they open, with its labels: these may be used before they are defined.
    fn collect_labels(&mut self, statements: &'a [Statement<'a>]) -> Result<Vec<Scope<'a>>, LoadError> {
        let (mut scopes, mut open) = (vec![Scope::default()], vec![0]);
        for statement in statements {
            let (line, name, symbol) = match &statement.kind {
                StatementKind::Open => {
                    open.push(scopes.len());
                    scopes.push(Scope::default());
                    continue;
                }
                StatementKind::Close => {
                    open.pop();
                    continue;
                }
                StatementKind::Label { line, name } => (line, name, Symbol::Label(self.new_block())),
                StatementKind::Callees { line, name, callees } => {
                    self.prototypes.push(self.globals.params_of(callees));
                    (line, name, Symbol::Callees(self.prototypes.len() - 1))
                }
                StatementKind::BranchTargets { line, name, labels } => {
                    self.tables.push(labels);
                    (line, name, Symbol::BranchTargets(self.tables.len() - 1))
                }
                _ => continue,
            };
            scopes[open[open.len() - 1]].define(*line, name, symbol)?;
        }
        Ok(scopes)
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        &mut self.scopes.last_mut().expect("the parser balances scopes").0
    }

    fn declare(&mut self, variable: &'a syntax::Variable<'a>) -> Result<(), LoadError> {
        directives::check_variable(variable)?;
        let (line, name, ty, vector) = (variable.line, variable.name, variable.ty, variable.vector as u32);
        let storage = match (variable.space, variable.range) {
            (None, Some(count)) => return self.scope().define_range(variable, count, Range::Registers { ty, vector }),
            (None, None) => {
                let symbol = new_register(&mut self.function.registers, ty, vector);
                return self.scope().define(line, name, symbol);
            }
            (Some(space @ (Space::Local | Space::Param)), _) => self.place_in_frame(variable, space)?,
            (Some(_), _) => {
                let (storage, backing) = self.globals.place(variable)?;
                backing.map_or(Ok(()), |backing| self.globals.initialize(variable, backing))?;
                storage
            }
        };
        self.scope().define_variable(variable, storage)
    }

    fn place_in_frame(&mut self, variable: &syntax::Variable, space: Space) -> Result<Storage, LoadError> {
        let storage = measure(variable, space)?;
        // Compilers count on a GPU keeping parameters in registers, where nothing is misaligned.
        let align = if space == Space::Param { storage.align.max(16) } else { storage.align };
        let address = self.frame_end.next_multiple_of(align);
        self.frame_end = address + storage.size;
        let most = self.globals.storage.device.limits().local_bytes;
        if self.frame_end > most.into() {
            let message = format!("`{}` does not fit in a thread's {most} bytes of local memory", variable.name);
            return Err(LoadError::new(LoadErrorKind::Limit, variable.line, message));
        }
        if space == Space::Local {
            self.frame_floor = self.frame_end;
        }
        self.function.frame_bytes = self.function.frame_bytes.max(self.frame_end);
        self.function.frame_align = self.function.frame_align.max(align);
        Ok(Storage { in_frame: true, address, ..storage })
    }

    /// What `name` stands for here, or `None` if it is not declared.
    pub fn lookup(&mut self, line: u32, name: &'a str) -> Result<Option<Symbol>, LoadError> {
        let registers = &mut self.function.registers;
        let scopes = self.scopes.iter_mut().rev().map(|(scope, _)| scope);
        let symbol = scopes
            .chain([&mut self.globals.scope])
            .find_map(|scope| scope.find(name, |ty, vector| new_register(registers, ty, vector)));
        match symbol {
            Some(Symbol::External) => return Err(unresolved(line, name)),
            Some(Symbol::Variable(Storage { space: Space::Shared, address: DYNAMIC_SHARED, align, .. })) => {
                self.uses.dynamic_align = self.uses.dynamic_align.max(align);
            }
            Some(Symbol::Variable(Storage { space: Space::Shared, address, size, align, .. })) => {
                self.uses.shared.insert(SharedVariable { address, size, align });
            }
            _ => {}
        }
        Ok(symbol)
    }

    /// Whether `name` is declared as a predicate. Unlike [`lookup`](Self::lookup), it allocates no register.
    pub fn is_predicate(&self, name: &str) -> bool {
        self.scopes.iter().rev().find_map(|(scope, _)| scope.is_predicate(name)).unwrap_or(false)
    }

    /// The block that the label `name` starts.
    pub fn label(&self, name: &str) -> Option<u32> {
        match self.scopes.iter().rev().find_map(|(scope, _)| scope.symbols.get(name))? {
            &Symbol::Label(block) => Some(block),
            _ => None,
        }
    }

    pub fn constant(&mut self, class: Class, value: u64) -> Reg {
        *self.constants.entry((class, value)).or_insert_with(|| {
            let reg = allocate(&mut self.function.registers, class, 1);
            self.function.constants.push((reg, value));
            reg
        })
    }

    /// A register that the launch fills with the address of the shared variable that `name` stands for, plus `offset`.
    pub fn shared_address(&mut self, class: Class, name: u64, offset: u64) -> Reg {
        *self.shared_addresses.entry((class, name, offset)).or_insert_with(|| {
            let reg = allocate(&mut self.function.registers, class, 1);
            self.function.shared_addresses.push((reg, name, offset));
            reg
        })
    }

    /// A register for the present instruction. A wide one has a second behind it, so that it can hold 128 bits.
    pub fn temporary(&mut self, class: Class) -> Reg {
        let (pool, taken) = (&mut self.temporaries[class as usize], &mut self.temporaries_taken[class as usize]);
        if *taken == pool.len() {
            pool.push(allocate(&mut self.function.registers, class, 1 + u32::from(class == Class::Wide)));
        }
        *taken += 1;
        pool[*taken - 1]
    }

    /// The carry flag, which PTX does not preserve across calls.
    pub fn carry(&mut self) -> Reg {
        *self.carry.get_or_insert_with(|| allocate(&mut self.function.registers, Class::Predicate, 1))
    }

    pub fn block(&mut self) -> &mut Block {
        &mut self.function.blocks[self.current]
    }

    fn new_block(&mut self) -> u32 {
        self.function.blocks.push(Block::default());
        self.function.blocks.len() as u32 - 1
    }

    /// Starts the block that follows the present one.
    pub fn end_block(&mut self) {
        let (next, site) = (self.new_block(), self.block().site);
        self.block().next = next;
        self.current = next as usize;
        self.block().site = site;
    }
}

fn allocate(registers: &mut Window, class: Class, count: u32) -> Reg {
    let slot = registers.0[class as usize];
    registers.0[class as usize] += count;
    Reg { class, slot }
}

fn new_register(registers: &mut Window, ty: Type, vector: u32) -> Symbol {
    Symbol::Register { reg: allocate(registers, Class::of(ty), vector * ty.bits().div_ceil(64)), ty, vector }
}

/// The symbol as an argument or a result of a call, if it can be one. Registers go one at a time, 64 bits at most.
pub(super) fn places(symbol: Symbol) -> Option<Vec<CallSlot>> {
    match symbol {
        Symbol::Register { reg, ty, vector } => {
            let part = |index| CallSlot::Register {
                reg: Reg { slot: reg.slot + index, ..reg },
                bytes: ty.bytes().min(8).into(),
            };
            Some((0..vector * ty.bits().div_ceil(64)).map(part).collect())
        }
        Symbol::Variable(Storage { space: Space::Param, in_frame: true, address, size, .. }) => {
            Some(vec![CallSlot::Frame { offset: address, bytes: size }])
        }
        _ => None,
    }
}

/// The sizes of the [`places`] of a function's parameters, or of its results.
pub(super) fn sizes(list: &[syntax::Variable]) -> Result<Vec<u64>, LoadError> {
    let mut sizes = Vec::new();
    for param in list {
        let whole = measure(param, Space::Param)?.size;
        match u64::from(param.ty.bytes().min(8)) {
            part if param.space.is_none() && param.range.is_none() => sizes.extend((0..whole / part).map(|_| part)),
            _ => sizes.push(whole),
        }
    }
    Ok(sizes)
}
