//! The module's functions and variables: their names, addresses and first values.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use warpsmith_ptx::Target;
use warpsmith_ptx::syntax::{self, Callees, Initializer, StatementKind};

use super::directives;
use super::scopes::{self, Scope, Symbol};
use crate::memory::Owner;
use crate::program::{Storage, SystemCall};
use crate::types::{CODE, Space, SpaceExt};
use crate::{Device, LoadError, LoadErrorKind, PtxVersion, Variable};

/// Const variables start here, and are this far apart. So do the addresses that name shared ones.
const FIRST_STATIC: u64 = 1 << 20;
const STATIC_GAP: u64 = 1 << 14;
const MAX_VARIABLE_BYTES: u64 = 1 << 40;
/// How many entries the tables of a module may have in all, where a short text can ask for many: the targets of each
/// `brx.idx`, and the functions, calls and shared variables that each kernel reaches.
const MAX_REFERENCES: u64 = 1 << 24;

/// The shared memory that the driver keeps in every block for NVIDIA's libraries, under a name that no text can have.
/// A block has it only if its kernel asks where it is.
pub(super) const RESERVED_SHARED: &str = "<reserved>";
pub(crate) const RESERVED_SHARED_BYTES: u64 = 1024;
pub(crate) const RESERVED_SHARED_ADDRESS: u64 = FIRST_STATIC / 2;

pub(super) struct Globals<'a> {
    pub version: PtxVersion,
    pub target: Target,
    pub scope: Scope<'a>,
    /// The functions that have a body, by their number.
    pub definitions: Vec<&'a syntax::Function<'a>>,
    pub address_taken: BTreeSet<u32>,
    pub variables: FxHashMap<String, Variable>,
    pub storage: Storage,
    next_static: u64,
    const_bytes: u64,
    references: std::cell::Cell<u64>,
}

pub(super) fn unresolved(line: u32, name: &str) -> LoadError {
    let message = format!("`{name}` is declared but not defined, and the emulator does not supply it");
    LoadError::new(LoadErrorKind::Unresolved, line, message)
}

/// The size of one element of each of a variable's dimensions, after that of the whole variable.
fn strides(variable: &syntax::Variable) -> Result<Vec<u64>, LoadError> {
    let mut extents = variable.dimensions.clone();
    if let (Some(open @ 0), Some(Initializer::List(items))) = (extents.first_mut(), &variable.initializer) {
        *open = items.len() as u64;
    }
    extents.extend(variable.range);
    extents.extend((variable.vector > 1).then_some(variable.vector));
    let mut strides = vec![u64::from(variable.ty.bytes())];
    for extent in extents.into_iter().rev() {
        let size = strides[0].checked_mul(extent).filter(|&size| size <= MAX_VARIABLE_BYTES);
        let too_large =
            || LoadError::new(LoadErrorKind::Limit, variable.line, format!("`{}` is too large", variable.name));
        strides.insert(0, size.ok_or_else(too_large)?);
    }
    Ok(strides)
}

/// A variable in memory that has no address yet.
pub(super) fn measure(variable: &syntax::Variable, space: Space) -> Result<scopes::Storage, LoadError> {
    if variable.dimensions.contains(&0) && !variable.external && variable.initializer.is_none() {
        let (kind, why) = match variable.space {
            Some(Space::Param) => (LoadErrorKind::Unsupported, "the emulator leaves out variadic functions"),
            _ => (LoadErrorKind::Invalid, "is not `.extern`"),
        };
        return Err(LoadError::new(kind, variable.line, format!("`{}` has no size, and {why}", variable.name)));
    }
    let element_size = u64::from(variable.ty.bytes()) * variable.vector;
    let align = variable.align.unwrap_or(1).max(element_size);
    if variable.range.is_some() {
        // Each member is aligned by itself.
        let size = strides(variable)?[0] / element_size * align;
        return Ok(scopes::Storage { space, in_frame: false, address: 0, size, align, element_size: align });
    }
    Ok(scopes::Storage { space, in_frame: false, address: 0, size: strides(variable)?[0], align, element_size })
}

impl<'a> Globals<'a> {
    pub fn new(device: &Device, module: &'a syntax::Module<'a>, target: Target) -> Result<Self, LoadError> {
        let statements = module.functions.iter().flat_map(|function| function.body.iter().flatten());
        let declared_in_bodies = statements.filter_map(|statement| match &statement.kind {
            StatementKind::Function(function) => Some(&**function),
            _ => None,
        });
        let functions: Vec<_> = module.functions.iter().chain(declared_in_bodies).collect();
        functions.iter().copied().try_for_each(directives::check_function)?;
        module.variables.iter().try_for_each(directives::check_variable)?;
        let mut globals = Self {
            version: module.header.version,
            target,
            scope: Scope::default(),
            definitions: module.functions.iter().filter(|function| function.body.is_some()).collect(),
            address_taken: BTreeSet::new(),
            variables: FxHashMap::default(),
            storage: Storage { device: device.clone(), allocations: Vec::new(), constants: Vec::new() },
            next_static: FIRST_STATIC,
            const_bytes: 0,
            references: 0.into(),
        };
        let (address, size) = (RESERVED_SHARED_ADDRESS, RESERVED_SHARED_BYTES);
        let reserved =
            scopes::Storage { space: Space::Shared, in_frame: false, address, size, align: 16, element_size: 1 };
        globals.scope.define(0, RESERVED_SHARED, Symbol::Variable(reserved))?;
        for (id, function) in (0..).zip(&globals.definitions) {
            globals.scope.define(function.line, function.name, Symbol::Function(id))?;
        }
        for &(line, name, original) in &module.aliases {
            let Some(&symbol @ Symbol::Function(_)) = globals.scope.symbols.get(original) else {
                return Err(unresolved(line, original));
            };
            globals.scope.define(line, name, symbol)?;
        }
        let is_defined = |variable: &&syntax::Variable| !variable.external || variable.space == Some(Space::Shared);
        let mut placed = Vec::new();
        for variable in module.variables.iter().filter(is_defined) {
            let (storage, backing) = globals.place(variable)?;
            // An external array may be declared again.
            globals
                .scope
                .define_variable(variable, storage)
                .or_else(|error| variable.external.then_some(()).ok_or(error))?;
            placed.extend(backing.map(|backing| (variable, backing)));
        }
        let functions = functions.iter().map(|function| function.name);
        for name in functions.chain(module.variables.iter().map(|variable| variable.name)) {
            globals.scope.symbols.entry(name).or_insert(match name {
                "vprintf" => Symbol::System(SystemCall::Vprintf),
                "__assertfail" => Symbol::System(SystemCall::AssertFail),
                "malloc" => Symbol::System(SystemCall::Malloc),
                "free" => Symbol::System(SystemCall::Free),
                _ => Symbol::External,
            });
        }
        // Initializers can hold the address of any variable, so they are written after all are placed.
        for (variable, backing) in placed {
            globals.initialize(variable, backing)?;
            globals.variables.insert(variable.name.to_owned(), backing);
        }
        Ok(globals)
    }

    /// Counts table entries towards the module's limit, so that loading takes no time quadratic in the text.
    pub fn refer(&self, line: u32, count: usize) -> Result<(), LoadError> {
        self.references.set(self.references.get() + count as u64);
        if self.references.get() > MAX_REFERENCES {
            let message =
                format!("the module's kernels and branches reach more than {MAX_REFERENCES} things; split it");
            return Err(LoadError::new(LoadErrorKind::Limit, line, message));
        }
        Ok(())
    }

    /// Gives a global, const or shared variable its address, and the first two their device memory.
    pub fn place(&mut self, variable: &syntax::Variable) -> Result<(scopes::Storage, Option<Variable>), LoadError> {
        let space = variable.space.unwrap_or(Space::Global);
        let mut storage = measure(variable, space)?;
        let refuse =
            |kind, why: &str| LoadError::new(kind, variable.line, format!("`{}` does not fit: {why}", variable.name));
        if space == Space::Shared && variable.external {
            return Ok((scopes::Storage { address: crate::program::DYNAMIC_SHARED, ..storage }, None));
        }
        if space != Space::Global {
            storage.address = self.next_static.next_multiple_of(storage.align.max(256));
            self.next_static = storage.address + storage.size + STATIC_GAP;
            if self.next_static > i32::MAX as u64 {
                return Err(refuse(LoadErrorKind::Limit, "the module has too much shared and constant memory"));
            }
        }
        if space == Space::Shared {
            return Ok((storage, None));
        }
        if space == Space::Const {
            let most = self.storage.device.limits().const_bytes;
            self.const_bytes = self.const_bytes.next_multiple_of(storage.align) + storage.size;
            if self.const_bytes > most.into() {
                return Err(refuse(LoadErrorKind::Limit, &format!("a module has {most} bytes of constant memory")));
            }
            self.storage.constants.push((storage.address, self.storage.allocations.len()));
        }
        let allocation = self.storage.device.0.memory.alloc(storage.size, Owner::Module, 0);
        let allocation = allocation.map_err(|error| refuse(LoadErrorKind::OutOfMemory, &error.to_string()))?;
        let backing = Variable { address: allocation.region.start, size: storage.size };
        self.storage.allocations.push(allocation);
        if space == Space::Global {
            storage.address = backing.address;
        }
        Ok((storage, Some(backing)))
    }

    pub fn initialize(&mut self, variable: &syntax::Variable, backing: Variable) -> Result<(), LoadError> {
        let Some(initializer) = &variable.initializer else { return Ok(()) };
        let mut runs = Vec::new();
        self.lay_out(variable, initializer, &strides(variable)?, 0, &mut runs)?;
        let written = runs.iter().try_for_each(|(at, bytes)| self.storage.device.write(backing.address + at, bytes));
        written.map_err(|error| LoadError::invalid(variable.line, error.to_string()))
    }

    /// Adds `initializer`, at `offset`, to `runs` of bytes with their offsets. What it leaves out stays zero.
    fn lay_out(
        &mut self,
        variable: &syntax::Variable,
        initializer: &Initializer,
        strides: &[u64],
        offset: u64,
        runs: &mut Vec<(u64, Vec<u8>)>,
    ) -> Result<(), LoadError> {
        match (initializer, strides) {
            (Initializer::List(items), [whole, stride, ..]) if *whole != 0 && items.len() as u64 <= whole / stride => {
                for (index, item) in (0..).zip(items) {
                    self.lay_out(variable, item, &strides[1..], offset + index * stride, runs)?;
                }
            }
            (Initializer::List(items), [0, _, ..]) if items.is_empty() => {}
            (_, [size]) => {
                let value = u128::from(self.value(variable, initializer, variable.ty)?);
                let bytes = &value.to_le_bytes()[..*size as usize];
                match runs.last_mut().filter(|(start, run)| start + run.len() as u64 == offset) {
                    Some((_, run)) => run.extend(bytes),
                    None => runs.push((offset, bytes.to_vec())),
                }
            }
            _ => return Err(misfit(variable)),
        }
        Ok(())
    }

    fn value(
        &mut self,
        variable: &syntax::Variable,
        scalar: &Initializer,
        ty: crate::types::Type,
    ) -> Result<u64, LoadError> {
        match *scalar {
            Initializer::List(_) => Err(misfit(variable)),
            Initializer::Constant(constant) => constant.bits(ty).ok_or_else(|| misfit(variable)),
            Initializer::Byte(shift, ref whole) => {
                Ok((self.value(variable, whole, crate::types::Type::U64)? >> shift) & 0xff)
            }
            Initializer::Address { name, generic, offset } => {
                let address = match self.scope.symbols.get(name).copied() {
                    Some(Symbol::Variable(storage)) if storage.space != Space::Shared => {
                        storage.address + if generic { storage.space.window() } else { 0 }
                    }
                    Some(Symbol::Function(id)) => self.take_address(id),
                    Some(Symbol::External | Symbol::System(_)) => return Err(unresolved(variable.line, name)),
                    _ => {
                        let message = format!("`{name}` is not a function, nor a global or const variable");
                        return Err(LoadError::invalid(variable.line, message));
                    }
                };
                Ok(address.wrapping_add_signed(offset))
            }
        }
    }

    /// The parameters of the functions that an indirect call may reach. All of a list have the same.
    pub fn params_of(&self, callees: &'a Callees<'a>) -> &'a [syntax::Variable<'a>] {
        match callees {
            Callees::Prototype(signature) => &signature.params,
            Callees::Targets(names) => match names.first().and_then(|name| self.scope.symbols.get(name)) {
                Some(&Symbol::Function(id)) => &self.definitions[id as usize].signature.params,
                _ => &[],
            },
        }
    }

    pub fn take_address(&mut self, function: u32) -> u64 {
        if !self.definitions[function as usize].is_entry {
            self.address_taken.insert(function);
        }
        CODE + 16 * u64::from(function)
    }
}

fn misfit(variable: &syntax::Variable) -> LoadError {
    LoadError::invalid(
        variable.line,
        format!("the initializer does not match the type and shape of `{}`", variable.name),
    )
}
