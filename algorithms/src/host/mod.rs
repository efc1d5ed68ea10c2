//! The calls, which check their arguments and then launch the kernels.

mod error;
mod histogram;
mod memory;
mod reduce;
mod runs;
mod scan;
pub mod scratch;
mod select;
mod sort;
mod types;

use std::ops::Deref;
use std::sync::Arc;

use warpsmith::{Buffer, Bundle, CaptureStatus, Device, DeviceCopy, Grid, Module, Stream, ViewMut};

pub use self::error::{Error, Result};
use self::memory::{Memory, parts};
pub use self::select::Flag;
pub use self::types::{Key, Number};
use crate::MAX_LEN;
use crate::kernels::look_back::progress_len;
use crate::kernels::{Element, tile};

/// The kernels for the built-in types, in a group for each call and type.
pub static KERNELS: Bundle = warpsmith::include_kernels!(prebuilt = "prebuilt/kernels.rs");

/// The algorithms on a device. It dereferences to [`OnStream`], for the default stream.
#[derive(Debug)]
pub struct Algorithms(OnStream<'static>);

/// The algorithms on one stream, with their scratch memory.
///
/// - An input is a `&Buffer` or a view, borrowed or not. An output is a `&mut Buffer` or a `ViewMut`.
/// - A call returns at once, unless it returns a value. Those calls have an `_into` form, which leaves the value on the device.
/// - An error from the call's own checks comes before any work, so all buffers are as they were.
/// - A call that takes a `module` runs [your instance](crate::kernels) of a kernel. Its operation is a `closure!` with its captures.
#[derive(Debug)]
pub struct OnStream<'a> {
    loaded: Arc<Loaded>,
    stream: Option<&'a Stream>,
    scratch: Memory<'a>,
    /// For the values that are returned to the host.
    results: Memory<'a>,
}

#[derive(Debug)]
struct Loaded {
    module: Module,
    default_stream: Stream,
}

impl Algorithms {
    /// The driver compiles nothing yet, but each group of kernels when it is first called.
    pub fn new(device: &Device) -> Result<Self> {
        let loaded = Loaded { module: device.load(&KERNELS)?, default_stream: device.default_stream() };
        Ok(Self(OnStream::new(Arc::new(loaded), None, Memory::default())))
    }

    /// The same on another stream, which may be that of a capture. It has scratch memory of its own, so keep it to
    /// reuse that.
    pub fn on<'a>(&self, stream: &'a Stream) -> OnStream<'a> {
        OnStream::new(self.loaded.clone(), Some(stream), Memory::default())
    }
}

impl Deref for Algorithms {
    type Target = OnStream<'static>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'a> OnStream<'a> {
    fn new(loaded: Arc<Loaded>, stream: Option<&'a Stream>, scratch: Memory<'a>) -> Self {
        Self { loaded, stream, scratch, results: Memory::default() }
    }

    /// The same with the caller's scratch memory, of any contents. [`scratch`] says how much each call needs.
    pub fn with_scratch<'b>(&self, scratch: impl Into<ViewMut<'b, u8>>) -> OnStream<'b>
    where
        'a: 'b,
    {
        OnStream::new(self.loaded.clone(), self.stream, Memory::given(scratch.into()))
    }

    /// Frees the scratch memory, which otherwise stays as large as any call has needed. The caller's is left alone.
    pub fn release_scratch(&self) {
        self.scratch.release();
    }

    /// The module of the built-in kernels, whose `loaded_groups()` tells what the driver has compiled.
    pub fn module(&self) -> &Module {
        &self.loaded.module
    }

    fn stream(&self) -> &Stream {
        self.stream.unwrap_or(&self.loaded.default_stream)
    }

    fn require_own(&self, argument: &'static str, owner: &Device) -> Result<()> {
        let device = self.module().device();
        if owner != device {
            return Err(Error::WrongDevice { argument, owner: owner.to_string(), device: device.to_string() });
        }
        Ok(())
    }

    /// The length of an argument, if the kernels can take it.
    fn checked_len<T: DeviceCopy>(&self, argument: &'static str, buffer: &Buffer<T>) -> Result<usize> {
        self.require_own("stream", self.stream().device())?;
        self.require_own(argument, buffer.device())?;
        match buffer.len() {
            len @ ..=MAX_LEN => Ok(len),
            len => Err(Error::TooLong { argument, len, limit: MAX_LEN }),
        }
    }

    /// Checks an argument that needs so many elements, for a reason that is given in words.
    fn require_len<T: DeviceCopy>(
        &self,
        argument: &'static str,
        buffer: &Buffer<T>,
        (expected, reason): (usize, &'static str),
    ) -> Result<()> {
        match self.checked_len(argument, buffer)? {
            len if len == expected => Ok(()),
            len => Err(Error::LengthMismatch { argument, len, expected, reason }),
        }
    }

    /// Runs `launch` with the cleared words in which so many tiles publish totals of the type `S`.
    fn with_progress<S>(
        &self,
        needed: usize,
        tiles: usize,
        launch: impl FnOnce(Grid, ViewMut<u64>) -> warpsmith::Result<()>,
    ) -> Result<()> {
        self.scratch.with(self, needed, |mut memory| {
            parts!(memory => progress: u64 = progress_len::<S>(tiles));
            self.stream().zero(&mut progress)?;
            Ok(launch(grid(tiles), progress)?)
        })
    }

    /// Runs `work` with places for a value and a number that it downloads.
    fn with_results<T: Element, R>(&self, work: impl FnOnce(ViewMut<T>, ViewMut<u32>) -> Result<R>) -> Result<R> {
        if self.stream().capture_status()? != CaptureStatus::None {
            return Err(Error::Capturing);
        }
        self.require_own("stream", self.stream().device())?;
        self.results.with(self, memory::total(&[size_of::<T>(), 4]), |mut memory| {
            parts!(memory => value: T = 1, number: u32 = 1);
            work(value, number)
        })
    }
}

/// A link to a method, in the documentation that a macro writes.
macro_rules! link_to {
    ($method:ident) => {
        concat!("[`", stringify!($method), "`](Self::", stringify!($method), ")")
    };
}
use link_to;

/// What an output of one element must be, for [`OnStream::require_len`].
const ONE: (usize, &str) = (1, "for the result");

fn grid(blocks: usize) -> Grid {
    Grid::new(blocks as u32, tile::THREADS as u32)
}

/// The tiles of a scan or a selection.
const fn tiles<T>(len: usize) -> usize {
    len.div_ceil(tile::THREADS * const { tile::items::<T>() })
}

/// How blocks divide an input. It depends on nothing but the length, so a sum of floats is the same on every GPU.
#[derive(Clone, Copy)]
struct Division {
    share: usize,
    blocks: usize,
}

impl Division {
    /// A multiple of what a block reads in one round of wide accesses.
    const ROUND: usize = 8192;

    /// There is always a block.
    const fn new(len: usize, least_share: usize, most_blocks: usize) -> Self {
        let share = if len / most_blocks < least_share { least_share } else { len.div_ceil(most_blocks) };
        let share = share.next_multiple_of(Self::ROUND);
        Self { share, blocks: if len == 0 { 1 } else { len.div_ceil(share) } }
    }
}
