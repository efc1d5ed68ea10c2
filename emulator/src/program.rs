//! A module once it is decoded: what `decode` makes and `exec` runs.

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use crate::exec::{Context, Failure, Mask, Reg, Window};
use crate::flow::{Flow, MemorySite, Outputs, Use};
use crate::memory::{Allocation, Owner};
use crate::{Device, Param, PtxVersion, Variable};

pub(crate) struct Program {
    pub version: PtxVersion,
    pub functions: Vec<Function>,
    pub entries: Vec<Entry>,
    pub variables: FxHashMap<String, Variable>,
    pub storage: Storage,
    /// The names that `.file` gives.
    pub files: FxHashMap<u64, String>,
}

/// The device memory of a module's variables.
pub(crate) struct Storage {
    pub device: Device,
    pub allocations: Vec<Arc<Allocation>>,
    /// The `.const` variables, in the order of their addresses in that space: each address, and which allocation.
    pub constants: Vec<(u64, usize)>,
}

impl Drop for Storage {
    fn drop(&mut self) {
        for allocation in &self.allocations {
            // Nothing else can release a module's allocation, so this succeeds.
            _ = self.device.0.memory.release(allocation.region.start, Owner::Module);
        }
    }
}

/// The address that names every `.extern .shared` array. A launch gives each shared variable its real one.
pub(crate) const DYNAMIC_SHARED: u64 = 1 << 16;
/// The param address of a kernel's first parameter, and the local address of its frame. Zero stays invalid.
pub(crate) const FIRST_ADDRESS: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SharedVariable {
    pub address: u64,
    pub size: u64,
    pub align: u64,
}

pub(crate) struct Entry {
    pub name: String,
    pub params: Vec<Param>,
    pub max_threads: Option<[u32; 3]>,
    pub required_threads: Option<[u32; 3]>,
    /// Its own function, then every one that it may call.
    pub functions: Vec<u32>,
    /// The static variables of those functions, in the order of their addresses.
    pub shared: Vec<SharedVariable>,
    pub static_shared_bytes: u32,
    pub dynamic_align: u64,
    pub cluster: ClusterRules,
    pub uses_heap: bool,
    /// Whether it has copies or products that take shared memory in bulk.
    pub is_bulky: bool,
}

/// What a kernel's directives say about its clusters.
#[derive(Clone, Copy, Default)]
pub(crate) struct ClusterRules {
    pub required: Option<[u32; 3]>,
    pub max_blocks: Option<u32>,
    /// Whether it cannot be launched without.
    pub is_explicit: bool,
}

impl Entry {
    pub fn param_bytes(&self) -> usize {
        self.params.last().map_or(0, |param| param.offset + param.size)
    }
}

#[derive(Default)]
pub(crate) struct Function {
    pub name: String,
    /// The first is the entry. Diverged lanes reconverge because the lowest block always runs first.
    pub blocks: Vec<Block>,
    /// How many registers it has, of each class.
    pub registers: Window,
    /// The registers that hold its immediate operands.
    pub constants: Vec<(Reg, u64)>,
    /// Those that hold an address in a shared variable: the address that names the variable, and an offset.
    pub shared_addresses: Vec<(Reg, u64, u64)>,
    /// The local memory of one call: `.local` variables, and the `.param` ones that it receives and passes.
    pub frame_bytes: u64,
    pub frame_align: u64,
    pub params: Vec<CallSlot>,
    pub results: Vec<CallSlot>,
    /// Whether an indirect call may reach it.
    pub address_taken: bool,
    pub sites: Vec<MemorySite>,
    pub outputs: Outputs,
}

/// Where an argument or a result is held.
#[derive(Clone, Copy, Debug)]
pub(crate) enum CallSlot {
    Register { reg: Reg, bytes: u64 },
    Frame { offset: u64, bytes: u64 },
}

impl CallSlot {
    pub fn register(self) -> Option<Reg> {
        if let Self::Register { reg, .. } = self { Some(reg) } else { None }
    }

    pub fn bytes(self) -> u64 {
        let (Self::Register { bytes, .. } | Self::Frame { bytes, .. }) = self;
        bytes
    }
}

/// Where an instruction stands: its line of PTX, and the file and line of the last `.loc`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Site {
    pub line: u32,
    pub source: Option<(u64, u32)>,
}

/// `@p` or `@!p`.
#[derive(Clone, Copy)]
pub(crate) struct Guard {
    pub predicate: Reg,
    /// All ones for `@!p`.
    pub invert: Mask,
}

/// What an instruction does to the given lanes of a warp, of which there is at least one.
pub(crate) type Action = Box<dyn Fn(&mut Context<'_>, Mask) -> Result<(), Box<Failure>> + Send + Sync>;

/// An instruction after which the same lanes go on to the next.
pub(crate) struct DecodedInstruction {
    pub guard: Option<Guard>,
    pub action: Action,
    pub site: Site,
    pub flow: Box<Flow>,
}

impl DecodedInstruction {
    /// What runs while the scheduler does.
    pub fn none() -> &'static Self {
        static NONE: LazyLock<DecodedInstruction> = LazyLock::new(|| DecodedInstruction {
            guard: None,
            action: Box::new(|_, _| Ok(())),
            site: Site::default(),
            flow: Box::default(),
        });
        &NONE
    }
}

/// Straight-line instructions, then one instruction that concerns the scheduler.
#[derive(Default)]
pub(crate) struct Block {
    pub steps: Vec<DecodedInstruction>,
    /// The PTX instructions that it stands for.
    pub opcodes: Vec<String>,
    pub guard: Option<Guard>,
    pub control: Control,
    pub site: Site,
    /// Where lanes go that the guard excludes, and those that come back from a call or a wait.
    pub next: u32,
    /// Whether it does something that other blocks of threads can see at once, for which its own needs its turn.
    pub is_gated: bool,
    /// Its first write that other threads can see, and that has no guard. A write at line 0 of the source does not
    /// count: that is how compilers mark an instruction that they have merged from several lines.
    pub write: Option<Site>,
    /// Whether that write depends, within the block, on a register which several instructions assign.
    pub write_joins_paths: bool,
    /// If it ends in a call that has a source line, its index in [`Function::sites`].
    pub call_site: Option<u32>,
    /// The loads that may be discarded, and on which its branch depends.
    pub uses: Vec<Use>,
}

impl Block {
    /// The blocks of its function that lanes may go to next.
    pub fn successors(&self) -> impl Iterator<Item = u32> {
        let (targets, goes_on) = match &self.control {
            Control::Branch(target) => (std::slice::from_ref(target), false),
            Control::Table(_, targets) => (&targets[..], false),
            Control::Return | Control::Exit | Control::Trap => (&[][..], false),
            _ => (&[][..], true),
        };
        targets.iter().copied().chain((goes_on || self.guard.is_some()).then_some(self.next))
    }

    /// The registers that the instruction at its end reads, other than its guard.
    pub fn operands(&self) -> Vec<Reg> {
        match &self.control {
            Control::Table(index, _) => vec![*index],
            Control::Call(Call { callee, arguments, .. }) => {
                let callee = if let Callee::Indirect(reg) = *callee { Some(reg) } else { None };
                arguments.iter().filter_map(|place| place.register()).chain(callee).collect()
            }
            Control::Barrier(Barrier { id, threads, reduction, .. }) => {
                [Some(*id), *threads, reduction.map(|reduction| reduction.1)].into_iter().flatten().collect()
            }
            Control::Collective(Collective { inputs, members, .. }) => inputs.iter().chain(members).copied().collect(),
            _ => Vec::new(),
        }
    }
}

#[derive(Default)]
pub(crate) enum Control {
    #[default]
    Continue,
    /// The end of one iteration of a loop, where the scheduler may let others run. `next` is the loop's head.
    Repeat,
    Branch(u32),
    Table(Reg, Vec<u32>),
    Call(Call),
    Return,
    Exit,
    Trap,
    Barrier(Barrier),
    Collective(Collective),
    Wait(Wait),
}

/// Whether some lanes may go on. It is asked until they may.
pub(crate) type Condition = dyn Fn(&mut Context<'_>, Mask) -> Result<bool, Box<Failure>> + Send + Sync;

/// An instruction in which lanes wait for other warps.
pub(crate) struct Wait {
    pub is_over: Box<Condition>,
    /// What to report if it never is.
    pub if_stuck: &'static str,
}

pub(crate) struct Call {
    pub callee: Callee,
    pub arguments: Vec<CallSlot>,
    pub results: Vec<CallSlot>,
}

#[derive(Clone, Copy)]
pub(crate) enum Callee {
    Direct(u32),
    Indirect(Reg),
    System(SystemCall),
}

/// A function that the driver supplies.
#[derive(Clone, Copy)]
pub(crate) enum SystemCall {
    Vprintf,
    AssertFail,
    Malloc,
    Free,
}

pub(crate) struct Barrier {
    pub id: Reg,
    /// Without it, the whole block takes part.
    pub threads: Option<Reg>,
    /// False for `arrive`.
    pub waits: bool,
    pub is_aligned: bool,
    /// The operation, its predicate and its result.
    pub reduction: Option<(Reduction, Reg, Reg)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Reduction {
    Count,
    All,
    Any,
}

/// The operands of the lanes that meet in a [`Collective`].
pub(crate) struct Exchange {
    /// The lanes that have met.
    pub lanes: Mask,
    pub input: [u64; 32],
}

/// An instruction in which the lanes of a warp wait for each other and exchange values.
pub(crate) struct Collective {
    /// The full name. Lanes meet in instructions of the same name, wherever those stand.
    pub opcode: String,
    /// The lanes to wait for. Without it, those that happen to be active.
    pub members: Option<Reg>,
    pub inputs: Vec<Reg>,
    pub outputs: [Option<Reg>; 2],
    pub operation: Operation,
}

pub(crate) enum Operation {
    /// The lanes only wait for each other.
    Meet,
    /// They also order their accesses to memory.
    Sync,
    /// Each takes another's first input.
    Shuffle(Sources),
    /// `combines` if each result depends on the inputs of all.
    Compute { compute: Box<Compute>, combines: bool },
}

/// From the other two inputs of a shuffle: the lane that each reads, and whether that was in range.
pub(crate) type Sources = fn(&[u32; 32], &[u32; 32], &mut [u32; 32], &mut [bool; 32]);

/// The outputs of every lane that has met.
pub(crate) type Compute = dyn Fn(&Exchange, &mut [[u64; 32]; 2]) + Send + Sync;
