//! What the checks need to know about an instruction: how values flow through it, and how it is ordered.
//!
//! All of it is read from the instruction's text, so a new instruction is checked without saying anything itself.

use rustc_hash::{FxHashMap, FxHashSet};
use warpsmith_ptx::syntax::Operand;

use super::Decoder;
use super::scopes::{Storage, Symbol};
use crate::exec::{Class, Reg};
use crate::flow::{Awaits, Flow, MemorySite, Outputs, Rule, Semantics, Strength};
use crate::program::{Block, Control, DecodedInstruction, FIRST_ADDRESS, Function, Site};
use crate::types::{Space, Type};

impl<'a> Decoder<'_, '_, 'a> {
    fn has_any(&self, modifiers: &[&str]) -> bool {
        modifiers.iter().any(|modifier| self.has(modifier))
    }

    fn has_space(&self, names: &[&str]) -> bool {
        self.instruction.modifiers.iter().any(|it| names.contains(&it.split("::").next().unwrap_or(it)))
    }

    /// The registers of an operand, with `None` for each element that is something else.
    fn registers_of(&mut self, operand: &Operand<'a>, add: &mut impl FnMut(Option<Reg>)) {
        match operand {
            // The selector of a video instruction, as in `d.b1`, is longer than the name of a vector's element.
            &Operand::Name(name) | &Operand::Not(name) | &Operand::Negated(name) | &Operand::Offset(name, _) => {
                match self
                    .find(name.rsplit_once('.').filter(|(_, suffix)| suffix.len() > 1).map_or(name, |(stem, _)| stem))
                {
                    Ok(Some(Symbol::Register { reg, ty, vector })) => {
                        (0..vector * ty.bits().div_ceil(64))
                            .for_each(|index| add(Some(Reg { slot: reg.slot + index, ..reg })));
                    }
                    _ => add(None),
                }
            }
            Operand::Vector(items) => items.iter().for_each(|item| self.registers_of(item, add)),
            Operand::Pair(items) => items.iter().for_each(|item| self.registers_of(item, add)),
            _ => add(None),
        }
    }

    /// How an access to memory, or a fence, is ordered.
    pub fn semantics(&self) -> Semantics {
        let mnemonic = self.mnemonic();
        let is_relaxed = self.has("relaxed");
        let is_barrier = mnemonic == "mbarrier" && !self.has_any(&["init", "inval"]);
        let waits = self.has_any(&["test_wait", "try_wait"]);
        let is_fence = matches!(mnemonic, "fence" | "membar");
        let has_both = self.has("acq_rel") || (is_fence && !self.has_any(&["acquire", "release"]));
        let strength = match mnemonic {
            "ld" | "st" if self.has_any(&["volatile", "cv"]) || (is_relaxed && self.has("sys")) => Strength::Volatile,
            "atom" | "red" => Strength::Atomic,
            "cp" if self.has("reduce") => Strength::Atomic,
            // Their orderings are for the tensor map alone.
            "fence" | "tensormap" => Strength::Weak,
            _ if is_barrier || self.has_any(&["relaxed", "acquire", "release", "mbarrier"]) => Strength::Atomic,
            _ => Strength::Weak,
        };
        Semantics {
            strength,
            is_wide: !self.has_any(&["cta", "cluster"]),
            // NVIDIA's own libraries arrive at the barriers of other blocks with the scope of the block.
            spans_cluster: is_barrier || !self.has("cta"),
            acquires: has_both || self.has("acquire") || (is_barrier && waits && !is_relaxed),
            releases: has_both || self.has("release") || self.has("mbarrier") || (is_barrier && !waits && !is_relaxed),
            compares: self.has("cas"),
            exchanges: self.has_any(&["cas", "exch"]),
            takes_word: self.has("b32") && self.has_any(&["cas", "and", "or", "xor"]),
            may_clear: self.has("b32") && self.has("and"),
            awaits: Awaits::No,
        }
    }

    fn rule(&self, is_warp_wide: bool, accesses_memory: bool, constant: Option<u64>) -> Rule {
        let has_negation = || self.instruction.operands.iter().any(|it| !matches!(it, Operand::Name(_)));
        let is_float = || self.types().any(|ty| ty.is_float());
        match self.mnemonic() {
            _ if is_warp_wide => Rule::Warp,
            _ if self.has("async") => Rule::Opaque,
            "ld" | "ldu" | "atom" | "red" => Rule::Load,
            "st" => Rule::Store,
            _ if accesses_memory => Rule::Opaque,
            "mov" if matches!(self.instruction.operands.get(1), Some(Operand::Vector(_))) => Rule::Merge,
            "mov" if matches!(self.instruction.operands[0], Operand::Vector(_)) || self.has("b128") => Rule::Move,
            "mov" | "cvta" if !self.has_any(&["v2", "v4"]) => Rule::Copy,
            "mov" | "shl" | "shr" | "bfe" | "not" => Rule::Move,
            // LLVM writes a widening shift like this.
            "mul" if self.has("wide") && constant.is_some_and(u64::is_power_of_two) => Rule::Move,
            "cvt" if !is_float() => Rule::Move,
            // Halves are converted in pairs, of which one may be left unused.
            "cvt" if self.instruction.operands.len() > 2 => Rule::Merge,
            "and" | "or" if self.has("pred") && !has_negation() => Rule::Logic { decisive: self.mnemonic() == "or" },
            "or" => Rule::Or,
            "and" | "prmt" | "bfi" | "shf" | "lop3" => Rule::Merge,
            "setp" | "set" if self.has_any(&["and", "or"]) => Rule::Merge,
            "selp" if matches!(self.instruction.operands.last(), Some(Operand::Name(_))) => Rule::Select,
            "selp" | "slct" | "nanosleep" | "stackrestore" | "fence" | "barrier" | "cp" => Rule::Opaque,
            "addc" | "subc" | "madc" | "alloca" | "mbarrier" => Rule::Compute { is_pure: false },
            _ => Rule::Compute { is_pure: !self.has("cc") },
        }
    }

    /// Describes the instruction, and adds it to its function's sites if it accesses memory.
    pub(super) fn flow(&mut self, site: Site, is_warp_wide: bool) -> Flow {
        let (instruction, mut flow) = (self.instruction, Flow::default());
        flow.is_product = self.has("mma_async");
        let (mut address, mut accesses_memory) = (None, flow.is_product);
        for (index, operand) in (0..=u8::MAX).zip(&instruction.operands) {
            match *operand.without_unified() {
                Operand::Address(name, offset) => {
                    accesses_memory = true;
                    match name.and_then(|name| self.find(name).ok()?) {
                        Some(Symbol::Register { reg, .. }) => {
                            flow.addresses.push(reg);
                            address = address.or(Some((Some(reg), offset)));
                        }
                        Some(Symbol::Variable(Storage { space: Space::Param, in_frame: false, address, .. })) => {
                            flow.parameter = Some(address.wrapping_add_signed(offset).wrapping_sub(FIRST_ADDRESS));
                        }
                        Some(Symbol::Variable(Storage { in_frame: false, address: start, .. })) => {
                            address = address.or(Some((None, offset.wrapping_add_unsigned(start))));
                        }
                        _ => {}
                    }
                }
                Operand::Indexed(map, _, ref coordinates) => {
                    accesses_memory = true;
                    for operand in map.map(Operand::Name).iter().chain(coordinates) {
                        self.registers_of(operand, &mut |reg| flow.addresses.extend(reg));
                    }
                }
                Operand::Element(..) if !matches!(self.mnemonic(), "mov" | "cvta") => accesses_memory = true,
                _ if index == 0 && !matches!(self.mnemonic(), "nanosleep" | "stackrestore") => {
                    self.registers_of(operand, &mut |reg| flow.results.push(reg));
                }
                _ => self.registers_of(operand, &mut |reg| flow.sources.push((index, reg))),
            }
        }
        flow.constant = instruction.operands.iter().find_map(|operand| match *operand {
            Operand::Constant(constant) => constant.bits(self.types().last()?),
            _ => None,
        });
        flow.rule = self.rule(is_warp_wide, accesses_memory, flow.constant);
        flow.is_fence = matches!(self.mnemonic(), "fence" | "membar" | "barrier");
        flow.is_move = self.mnemonic() == "mov";
        if flow.rule == Rule::Store {
            flow.sources.retain(|&(operand, _)| operand == 1);
            flow.stored = std::mem::take(&mut self.stored);
        }
        if accesses_memory {
            let stores_in_bulk = self.has("bulk_group");
            let writes =
                matches!(self.mnemonic(), "st" | "atom" | "red" | "tensormap") || self.has("store") || stores_in_bulk;
            let is_private = self.has_space(&["local", "param", "const"]);
            let is_shared = self.has_space(&["shared"]) || matches!(self.mnemonic(), "mbarrier" | "wgmma");
            let may_be_global = !is_private && (!is_shared || (writes && self.has("global")));
            let is_own_only = self.has_any(&["shared", "shared::cta", "init", "inval", "test_wait", "try_wait"])
                || !matches!(self.mnemonic(), "ld" | "st" | "atom" | "red" | "mbarrier");
            let loaded = self.types().next().filter(|_| self.mnemonic() == "ld");
            let (semantics, is_constant) = (self.semantics(), self.has("const"));
            let traits = MemorySite {
                site,
                semantics,
                address,
                writes: writes && !is_private,
                may_be_global,
                may_be_shared: !is_private && !self.has_space(&["global"]),
                may_be_remote: self.has("shared::cluster") || !is_own_only,
                is_async: flow.is_product || self.has("async"),
                is_async_proxy: flow.is_product || self.has("bulk"),
                writes_tensor: stores_in_bulk && self.has("tensor"),
                is_constant,
                loaded_bytes: loaded.map(|ty| ty.bytes().min(8) * flow.results.len() as u32),
                loaded_bits: loaded.filter(|_| flow.results.len() == 1).map(Type::bits),
                is_piece: false,
                may_be_discarded: false,
            };
            let sites = &mut self.body.function.sites;
            flow.site = Some(sites.len() as u32);
            sites.push(traits);
        }
        flow
    }

    /// Adds a call to its function's sites.
    pub(super) fn call_site(&mut self, site: Site) -> u32 {
        let (semantics, sites) = (self.semantics(), &mut self.body.function.sites);
        sites.push(MemorySite {
            site,
            semantics,
            address: None,
            writes: false,
            may_be_global: false,
            may_be_shared: false,
            may_be_remote: false,
            is_async: false,
            is_async_proxy: false,
            writes_tensor: false,
            is_constant: false,
            loaded_bytes: None,
            loaded_bits: None,
            is_piece: false,
            may_be_discarded: false,
        });
        sites.len() as u32 - 1
    }

    fn types(&self) -> impl Iterator<Item = Type> {
        self.instruction.modifiers.iter().filter_map(|it| Type::parse(it))
    }
}

/// Works out what depends on a function as a whole.
pub(super) fn complete(function: &mut Function, is_entry: bool) {
    promote_first_reads(function);
    find_pieces(function);
    find_joined_writes(function);
    function.outputs = outputs(function, is_entry);
}

/// For each block, whether every path from it ends in a trap, as a panic's does.
pub(super) fn doomed_blocks(blocks: &[Block]) -> Vec<bool> {
    let mut doomed = vec![false; blocks.len()];
    for (index, block) in blocks.iter().enumerate().rev() {
        let leaves = matches!(block.control, Control::Return | Control::Exit);
        doomed[index] = !leaves && block.successors().all(|next| doomed[next as usize]);
    }
    doomed
}

/// Compilers copy a large value with loads of neighbouring addresses, or in a short loop.
fn find_pieces(Function { blocks, sites, .. }: &mut Function) {
    /// The body, the test, and the block that ends each trip.
    const COPY_LOOP_BLOCKS: usize = 3;
    let extent = |site: &MemorySite| {
        let (base, start) = site.address?;
        Some([(base, start), (base, start.wrapping_add(site.loaded_bytes?.into()))])
    };
    let (starts, ends): (FxHashSet<_>, FxHashSet<_>) = sites.iter().filter_map(extent).map(<(_, _)>::from).unzip();
    for site in &mut *sites {
        site.is_piece = extent(site).is_some_and(|[start, end]| ends.contains(&start) || starts.contains(&end));
    }
    for (end, last) in blocks.iter().enumerate().filter(|(_, block)| matches!(block.control, Control::Repeat)) {
        let body = Some(&blocks[last.next as usize..=end]).filter(|body| body.len() <= COPY_LOOP_BLOCKS);
        for index in body.into_iter().flatten().flat_map(|block| &block.steps).filter_map(|step| step.flow.site) {
            sites[index as usize].is_piece = true;
        }
    }
}

fn find_joined_writes(Function { blocks, .. }: &mut Function) {
    let (mut assigned, mut joined) = (FxHashSet::default(), FxHashSet::default());
    for block in &*blocks {
        let outputs = if let Control::Collective(it) = &block.control { &it.outputs[..] } else { &[] };
        for &reg in block.steps.iter().flat_map(|step| &step.flow.results).chain(outputs).flatten() {
            if !assigned.insert(reg) {
                joined.insert(reg);
            }
        }
    }
    for block in blocks {
        let Some(write) = block.write else { continue };
        let mut derived = FxHashSet::default();
        for DecodedInstruction { flow, site, .. } in &block.steps {
            let mut operands = flow.source_registers().chain(flow.addresses.iter().copied());
            if operands.any(|reg| joined.contains(&reg) || derived.contains(&reg)) {
                derived.extend(flow.results.iter().flatten().copied());
                block.write_joins_paths |= site.line == write.line && flow.site.is_some();
            }
        }
    }
}

/// Compilers start a loop of `atom.cas` with a plain load of the same address, and mean an atomic one.
fn promote_first_reads(Function { blocks, sites, .. }: &mut Function) {
    let compared: FxHashSet<_> = sites.iter().filter(|it| it.semantics.compares).filter_map(|it| it.address).collect();
    for block in blocks.iter_mut().filter(|_| !compared.is_empty()) {
        for index in block.steps.iter().filter_map(|step| step.flow.site) {
            let site = &mut sites[index as usize];
            if site.loaded_bits.is_some() && site.address.is_some_and(|address| compared.contains(&address)) {
                site.semantics = Semantics {
                    strength: Strength::Atomic,
                    takes_word: site.loaded_bits == Some(32),
                    ..site.semantics
                };
                block.is_gated |= site.may_be_global;
            }
        }
    }
}

/// Follows the addresses of the function's writes back to the parameters that they may come from.
fn outputs(function: &Function, is_entry: bool) -> Outputs {
    let flows = || function.blocks.iter().flat_map(|block| &block.steps).map(|step| &*step.flow);
    let site = |flow: &Flow| flow.site.map(|index| &function.sites[index as usize]);
    let writes = flows().filter(|flow| site(flow).is_some_and(|it| it.writes && it.may_be_global));
    let mut open: Vec<_> = writes.flat_map(|flow| &flow.addresses).copied().collect();
    let anything = (!is_entry && !open.is_empty()) || function.sites.iter().any(|site| site.writes_tensor);
    let mut outputs = Outputs { anything, parameters: Vec::new() };
    let mut definitions = FxHashMap::<Reg, Vec<(usize, &Flow)>>::default();
    for flow in flows().filter(|_| !open.is_empty()) {
        for (index, reg) in flow.results.iter().enumerate() {
            reg.iter().for_each(|&reg| definitions.entry(reg).or_default().push((index, flow)));
        }
    }
    while let Some(reg) = open.pop() {
        for (index, flow) in definitions.remove(&reg).unwrap_or_default() {
            let is_wide = reg.class == Class::Wide;
            match (flow.parameter, site(flow)) {
                (Some(offset), _) => {
                    outputs.parameters.push((offset & !7).wrapping_add(if is_wide { 8 * index as u64 } else { 0 }))
                }
                // A pointer in constant memory is that of the panic record.
                (None, Some(site)) => {
                    outputs.anything |= is_wide && site.loaded_bits.is_none_or(|bits| bits >= 64) && !site.is_constant
                }
                (None, None) => {
                    let sources = flow.source_registers();
                    outputs.anything |= is_wide
                        && matches!(flow.rule, Rule::Merge | Rule::Or)
                        && sources.clone().any(|it| it.class != Class::Wide);
                    open.extend(sources.filter(|source| source.class != Class::Predicate));
                }
            }
        }
    }
    outputs
}
