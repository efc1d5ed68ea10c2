//! What lives in one context, and the work that waits to be done there.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use warpsmith_emulator::{Device, Kernel, Launch, LaunchError, Module};

use crate::code::{Code, Result, require};

/// As on a GPU, asking for more work blocks once this much is waiting.
const QUEUE_LENGTH: usize = 1024;

/// A context, module, function, stream or event. Callers see a pointer, but it is a number that is never used twice,
/// so a stale or foreign handle is an error and not a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(usize);

impl Handle {
    pub const NULL: Self = Self(0);

    pub fn new() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
        Self(NEXT.fetch_add(0x10, Ordering::Relaxed))
    }

    /// The null stream, `CU_STREAM_LEGACY` or `CU_STREAM_PER_THREAD`.
    fn is_default_stream(self) -> bool {
        self.0 <= 2
    }
}

pub struct Context {
    pub device: Device,
    pub modules: HashMap<Handle, Module>,
    pub functions: HashMap<Handle, Function>,
    pub streams: HashSet<Handle>,
    pub events: HashMap<Handle, Event>,
    /// Pinned allocations, by address.
    pub host_memory: HashMap<u64, Vec<HostPage>>,
    /// The work of all streams, in the order it was asked for, which is one of the orders that they allow.
    queue: Vec<Work>,
    fault: Option<Code>,
}

#[derive(Clone)]
#[repr(C, align(4096))]
pub struct HostPage(pub [u8; 4096]);

pub struct Function {
    pub module: Handle,
    pub kernel: Kernel,
    pub max_dynamic_shared_bytes: u32,
}

pub struct Event {
    pub timed: bool,
    pub state: EventState,
}

#[derive(Clone, Copy)]
pub enum EventState {
    Unused,
    Waiting,
    Reached(Instant),
}

pub enum Work {
    Launch(Kernel, Launch, Vec<u8>),
    Record(Handle),
}

impl Context {
    pub fn new(device: Device) -> Self {
        Self {
            device,
            modules: HashMap::new(),
            functions: HashMap::new(),
            streams: HashSet::new(),
            events: HashMap::new(),
            host_memory: HashMap::new(),
            queue: Vec::new(),
            fault: None,
        }
    }

    /// Fails if a kernel is known to have failed.
    pub fn health(&self) -> Result {
        self.fault.map_or(Ok(()), Err)
    }

    pub fn check_stream(&self, stream: Handle) -> Result {
        require(stream.is_default_stream() || self.streams.contains(&stream), Code::INVALID_HANDLE)
    }

    pub fn function(&mut self, handle: Handle) -> Result<&mut Function> {
        self.functions.get_mut(&handle).ok_or(Code::INVALID_HANDLE)
    }

    pub fn event(&mut self, handle: Handle) -> Result<&mut Event> {
        self.events.get_mut(&handle).ok_or(Code::INVALID_HANDLE)
    }

    pub fn enqueue(&mut self, work: Work) -> Result {
        if self.queue.len() >= QUEUE_LENGTH {
            self.finish()?;
        }
        self.queue.push(work);
        Ok(())
    }

    /// Does the work that is waiting, up to the first kernel that fails.
    pub fn finish(&mut self) -> Result {
        for work in self.queue.drain(..) {
            match work {
                Work::Launch(kernel, launch, parameters) => {
                    let Err(error) = kernel.launch(&launch, &parameters) else { continue };
                    // A status code cannot say where it happened.
                    eprintln!("stand-in driver: {error}");
                    self.fault = Some(match error {
                        LaunchError::Fault(fault) => fault.kind.into(),
                        LaunchError::Configuration(_) => Code::LAUNCH_FAILED,
                    });
                    break;
                }
                Work::Record(event) => {
                    self.events.entry(event).and_modify(|event| event.state = EventState::Reached(Instant::now()));
                }
            }
        }
        self.health()
    }
}
