//! Work that is captured once and launched many times.

use std::sync::{Arc, Mutex};
use std::{fmt, mem};

use crate::backend::GraphExec;
use crate::resource::Access;
use crate::stream_state::{Origin, StreamState};
use crate::{Device, Error, Result, Stream, lock};

/// A CUDA graph, made by [`Device::capture`]. It keeps the memory and the modules that it uses alive.
#[must_use = "captured work runs only when its graph is launched"]
pub struct Graph {
    device: Device,
    exec: Box<dyn GraphExec>,
    accesses: Vec<Access>,
}

/// Ends a capture whose work failed or panicked.
struct Abandon<'a>(&'a Stream);

impl Drop for Abandon<'_> {
    fn drop(&mut self) {
        _ = self.0.device().run(|backend| backend.end_capture(self.0.state().raw));
    }
}

impl Device {
    /// Makes a graph of the launches, [`Stream::copy`]s and [`Stream::zero`]s that `work` asks for on the stream that
    /// it is given. None of them runs now. [`Stream::uninit`] gives memory that the graph keeps. The stream refuses all
    /// else with [`Error::Capturing`], which leaves the capture intact.
    ///
    /// ```
    /// # if !cfg!(feature = "emulator") { return Ok(()) }
    /// # let device = warpsmith::Device::auto()?;
    /// let (mut input, mut output) = (device.zeros(1)?, device.zeros(1)?);
    /// let mut graph = device.capture(|stream| stream.copy(&input, &mut output))?;
    /// input.copy_from_slice(&[7])?;
    /// // SAFETY: no other thread has the buffers.
    /// unsafe { graph.launch(&device.default_stream())? };
    /// assert_eq!(output.download()?, [7]);
    /// # Ok::<(), warpsmith::Error>(())
    /// ```
    ///
    /// The stream ends with the capture:
    ///
    /// ```compile_fail,E0521
    /// # fn f(device: warpsmith::Device) {
    /// let mut kept = None;
    /// device.capture(|stream| Ok::<_, warpsmith::Error>(kept = Some(stream)));
    /// # }
    /// ```
    pub fn capture<E: From<Error>>(&self, work: impl FnOnce(&Stream) -> Result<(), E>) -> Result<Graph, E> {
        let stream = self.run(|_| StreamState::new(self.backend(), Origin::Recording(Mutex::default())))?;
        let stream = Stream::new(self, stream);
        let raw = stream.state().raw;
        self.run(|backend| backend.begin_capture(raw))?;
        let abandon = Abandon(&stream);
        work(&stream)?;
        mem::forget(abandon);
        let exec = self.run(|backend| backend.end_capture(raw))?;

        let Origin::Recording(accesses) = &stream.state().origin else { unreachable!("it was made above") };
        let mut accesses = mem::take(&mut *lock(accesses));
        // Every launch of the graph walks this list, and most of its entries are duplicates.
        let key = |access: &Access| (Arc::as_ptr(&access.resource), access.span, access.write);
        accesses.sort_by_key(key);
        accesses.dedup_by_key(|access| key(access));
        Ok(Graph { device: self.clone(), exec, accesses })
    }
}

impl Graph {
    /// Starts the captured work, with the values and on the buffers that it was captured with. It takes its place in
    /// the order of each buffer as a launch does.
    ///
    /// # Safety
    ///
    /// The borrows of the capture have ended, so that the buffers can be filled and read between launches. Therefore:
    ///
    /// - During this call, no other thread uses elements that the graph writes, writes elements that it reads, or sets
    ///   or gets a static of one of its modules.
    /// - No [host slice](crate::Buffer::host_slice) of elements that it writes is alive, and no mutable one of elements
    ///   that it reads.
    /// - The conditions of each unsafe or raw launch in the graph hold again.
    /// - It leaves valid elements in a buffer that has since been through [`assume_init`](crate::Buffer::assume_init).
    pub unsafe fn launch(&mut self, stream: &Stream) -> Result<()> {
        self.device.require_own("stream", stream.device())?;
        self.device.run(|_| {
            stream.state().refuse_capture("launch a graph on a stream")?;
            for Access { resource, span, write } in &self.accesses {
                resource.access(stream.state(), *span, *write)?;
            }
            // SAFETY: all that the work uses is alive and ready for the stream, and the caller vouches for the borrows.
            unsafe { self.exec.launch(stream.state().raw) }
        })
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph(on {})", self.device)
    }
}
