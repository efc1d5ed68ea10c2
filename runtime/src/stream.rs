//! Queues of work that run beside each other.

use std::fmt;
use std::mem::MaybeUninit;
use std::sync::Arc;

use crate::backend::{Backend, Capture};
use crate::stream_state::{Origin, StreamState};
use crate::{Buffer, Device, DeviceCopy, Event, Pinned, Result, Transfer, ViewMut, Zeroable};

/// A queue of work on a device, made by [`Device::new_stream`]. Any thread may use it. Dropping it lets its work finish.
///
/// # Order
///
/// A stream's work happens in the order it was asked for, and streams run beside each other. Work on the same elements
/// of a buffer is in order too: a stream that reads them first waits for the one that wrote them, and one that writes
/// waits for all that used them. Streams that only read do not wait for each other. A wait takes place on the device,
/// and covers all that the other stream has been given by then.
///
/// ```
/// # if !cfg!(feature = "emulator") { return Ok(()) }
/// # let device = warpsmith::Device::auto()?;
/// let (inbound, outbound) = (device.new_stream()?, device.new_stream()?);
/// let mut buffer = inbound.zeros(3)?;
/// let sent = inbound.copy_to_device(device.pinned(&[1, 2, 3])?, &mut buffer)?;
/// let received = outbound.copy_to_host(&buffer, device.pinned_zeros(3)?)?;
/// assert_eq!(*received.wait()?, *sent.wait()?);
/// # Ok::<(), warpsmith::Error>(())
/// ```
// Not `Clone`: the drop tells buffers that no more work can come, and a capture's stream must not outlive it.
pub struct Stream {
    device: Device,
    state: Arc<StreamState>,
}

/// Who is capturing a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureStatus {
    /// Nobody.
    None,
    /// [`Device::capture`], whose graph keeps the memory that it uses alive.
    Own,
    /// Another library, whose graph does not.
    Foreign,
}

impl Stream {
    pub(crate) fn new(device: &Device, state: Arc<StreamState>) -> Self {
        Self { device: device.clone(), state }
    }

    pub(crate) fn state(&self) -> &Arc<StreamState> {
        &self.state
    }

    /// The device that the stream belongs to.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// A new buffer with a copy of `data`. It waits for the stream; [`copy_to_device`](Self::copy_to_device) does not.
    pub fn upload<T: DeviceCopy>(&self, data: &[T]) -> Result<Buffer<T>> {
        let mut buffer = Buffer::allocate(self, data.len())?;
        buffer.copy_from_slice(data)?;
        Ok(buffer)
    }

    /// A new buffer of `len` elements whose bytes are all zero.
    pub fn zeros<T: DeviceCopy + Zeroable>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = Buffer::allocate(self, len)?;
        self.zero(&mut buffer)?;
        Ok(buffer)
    }

    /// A new buffer of `len` elements that nothing has written, for a kernel's `Disjoint<MaybeUninit<T>>`.
    ///
    /// In a [capture](Device::capture) it is allocated once, at this call, and the graph keeps it alive.
    pub fn uninit<T: DeviceCopy>(&self, len: usize) -> Result<Buffer<MaybeUninit<T>>> {
        match self.state.origin {
            Origin::Recording(_) => self.device.uninit(len),
            _ => Buffer::allocate(self, len),
        }
    }

    /// Whether its work goes into a graph, and so does not run now.
    pub fn capture_status(&self) -> Result<CaptureStatus> {
        Ok(match (self.device.run(|_| self.state.capture())?, &self.state.origin) {
            (Capture::None, _) => CaptureStatus::None,
            (_, Origin::Recording(_)) => CaptureStatus::Own,
            _ => CaptureStatus::Foreign,
        })
    }

    /// Starts to set all bytes of a `&mut Buffer` or a [`ViewMut`] to zero.
    pub fn zero<'a, T: DeviceCopy + Zeroable>(&self, target: impl Into<ViewMut<'a, T>>) -> Result<()> {
        let mut target = target.into();
        let address = target.write_on(self)?;
        // SAFETY: the range is the view, which is ready for this stream, and zero is a valid `T`.
        self.queue(target.bytes(), |backend, bytes| unsafe { backend.zero(self.state.raw, address, bytes) })
    }

    /// Starts a copy within the device, to a `&mut Buffer` or a [`ViewMut`] of the same length.
    pub fn copy<'a, T: DeviceCopy>(&self, source: &Buffer<T>, target: impl Into<ViewMut<'a, T>>) -> Result<()> {
        let mut target = target.into();
        target.require_len(source.len())?;
        let (from, to) = (source.read_on(self)?, target.write_on(self)?);
        // SAFETY: both ranges are ready for this stream and of one size, and an exclusive borrow overlaps no other.
        self.queue(target.bytes(), |backend, bytes| unsafe { backend.copy(self.state.raw, to, from, bytes) })
    }

    /// Starts a copy from the host to a `&mut Buffer` or a [`ViewMut`] of the same length. The [`Transfer`] holds the
    /// host's memory until the copy is done.
    pub fn copy_to_device<'a, T: DeviceCopy>(
        &self,
        source: Pinned<T>,
        target: impl Into<ViewMut<'a, T>>,
    ) -> Result<Transfer<T>> {
        let mut target = target.into();
        target.require_len(source.len())?;
        Transfer::start(self, source, |host| {
            let address = target.write_on(self)?;
            // SAFETY: the range is ready for this stream, and the transfer keeps as many bytes of the host untouched.
            self.queue(target.bytes(), |backend, bytes| unsafe { backend.write(self.state.raw, address, host, bytes) })
        })
    }

    /// Starts a copy to host memory of the same length, which the [`Transfer`] gives back once the copy is done.
    pub fn copy_to_host<T: DeviceCopy>(&self, source: &Buffer<T>, target: Pinned<T>) -> Result<Transfer<T>> {
        source.require_len(target.len())?;
        Transfer::start(self, target, |host| {
            let address = source.read_on(self)?;
            // SAFETY: the range is ready for this stream, and the transfer keeps as many bytes of the host untouched.
            self.queue(source.bytes(), |backend, bytes| unsafe { backend.read(self.state.raw, address, host, bytes) })
        })
    }

    fn queue(&self, bytes: usize, work: impl FnOnce(&dyn Backend, usize) -> Result<()>) -> Result<()> {
        self.device.run(|backend| if bytes == 0 { Ok(()) } else { work(backend, bytes) })
    }

    /// An event that happens when the work asked for so far is done.
    pub fn record(&self) -> Result<Event> {
        let event = Event::new(self, true)?;
        event.record(self)?;
        Ok(event)
    }

    /// Keeps the stream's later work from starting before `event`. The call returns at once, unless the event is another
    /// device's: then it is the host that waits.
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.device.run(|_| self.state.refuse_capture("make a stream wait for an event"))?;
        event.hold(self)
    }

    /// Whether all of the stream's work is done.
    pub fn is_idle(&self) -> Result<bool> {
        self.device.run(|backend| {
            self.state.refuse_capture("ask whether a stream is idle")?;
            backend.is_idle(self.state.raw)
        })
    }

    /// Waits for the stream's work, and reports a kernel that failed.
    pub fn synchronize(&self) -> Result<()> {
        self.device.release_retired();
        self.device.run(|_| self.state.synchronize())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.state.close();
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({:#x} on {})", self.state.raw.0, self.device)
    }
}
