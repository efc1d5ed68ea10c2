//! Stream capture, and what it prohibits. A call that breaks a rule fails, and spoils the capture.

use std::cell::Cell;
use std::collections::HashMap;
use std::thread::{self, ThreadId};

use crate::code::{Code, Result, require};
use crate::context::{Context, Handle};
use crate::streams::Work;

/// A `CUstreamCaptureMode`.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Mode(u32);

impl Mode {
    const GLOBAL: Self = Self(0);
    const RELAXED: Self = Self(2);

    pub fn check(self) -> Result {
        require(self.0 <= Self::RELAXED.0, Code::INVALID_VALUE)
    }
}

thread_local! {
    pub static MODE: Cell<Mode> = const { Cell::new(Mode::GLOBAL) };
}

pub struct Capture {
    /// Tells it from other captures that began on the same stream.
    id: Handle,
    mode: Mode,
    thread: ThreadId,
    pub spoiled: bool,
    /// In the order they were asked for, which is one of the orders that the graph allows.
    nodes: Vec<Work>,
    /// For each stream that takes part, which of the nodes come before its end.
    behind: HashMap<Handle, Vec<usize>>,
}

/// What an event stands for that was recorded in a capture.
#[derive(Clone)]
pub struct CapturedPoint {
    origin: Handle,
    id: Handle,
    behind: Vec<usize>,
}

impl Context {
    pub fn begin_capture(&mut self, stream: Handle, mode: Mode) -> Result {
        mode.check()?;
        require(stream != Handle::NULL, Code::STREAM_CAPTURE_UNSUPPORTED)?;
        require(self.streams[&stream].capture.is_none(), Code::ILLEGAL_STATE)?;
        self.streams.entry(stream).and_modify(|it| it.capture = Some(stream));
        let (id, thread, behind) = (Handle::new(), thread::current().id(), [(stream, Vec::new())].into());
        self.captures.insert(stream, Capture { id, mode, thread, spoiled: false, nodes: Vec::new(), behind });
        Ok(())
    }

    pub fn end_capture(&mut self, stream: Handle) -> Result<Vec<Work>> {
        let origin = self.streams[&stream].capture.ok_or(Code::ILLEGAL_STATE)?;
        if origin != stream {
            return self.spoil(|it, _| it == origin, Code::STREAM_CAPTURE_UNMATCHED).map(|()| Vec::new());
        }
        let capture = self.captures.remove(&stream).expect("a capturing stream has a capture");
        self.streams.values_mut().for_each(|other| _ = other.capture.take_if(|origin| *origin == stream));
        let is_its_thread = capture.mode == Mode::RELAXED || capture.thread == thread::current().id();
        require(is_its_thread, Code::STREAM_CAPTURE_WRONG_THREAD)?;
        require(!capture.spoiled, Code::STREAM_CAPTURE_INVALIDATED)?;
        require(capture.behind[&stream].len() == capture.nodes.len(), Code::STREAM_CAPTURE_UNJOINED)?;
        Ok(capture.nodes)
    }

    /// The capture that a stream is part of.
    fn capture(&mut self, stream: Handle) -> Result<&mut Capture> {
        let origin = self.streams[&stream].capture.expect("the caller has looked");
        let capture = self.captures.get_mut(&origin).expect("a capturing stream has a capture");
        require(!capture.spoiled, Code::STREAM_CAPTURE_INVALIDATED)?;
        Ok(capture)
    }

    pub fn add_node(&mut self, stream: Handle, work: Work) -> Result {
        let capture = self.capture(stream)?;
        capture.behind.entry(stream).or_default().push(capture.nodes.len());
        capture.nodes.push(work);
        Ok(())
    }

    pub fn captured_end_of(&mut self, stream: Handle) -> Result<Option<CapturedPoint>> {
        let Some(origin) = self.streams[&stream].capture else { return Ok(None) };
        let capture = self.capture(stream)?;
        Ok(Some(CapturedPoint { origin, id: capture.id, behind: capture.behind[&stream].clone() }))
    }

    /// Waiting for a captured event makes a stream part of its capture.
    pub fn join_capture(&mut self, stream: Handle, point: &CapturedPoint) -> Result {
        require(self.captures.get(&point.origin).is_some_and(|it| it.id == point.id), Code::INVALID_VALUE)?;
        match self.streams[&stream].capture {
            _ if stream == Handle::NULL => self.spoil(|it, _| it == point.origin, Code::STREAM_CAPTURE_IMPLICIT)?,
            Some(own) if own != point.origin => {
                self.spoil(|it, _| it == own || it == point.origin, Code::STREAM_CAPTURE_MERGE)?
            }
            _ => _ = self.streams.entry(stream).and_modify(|it| it.capture = Some(point.origin)),
        }
        let behind = self.capture(stream)?.behind.entry(stream).or_default();
        behind.extend(&point.behind);
        behind.sort_unstable();
        behind.dedup();
        Ok(())
    }

    /// Fails with `code` if there is a capture that the call offends, and spoils each of those.
    pub fn spoil(&mut self, is_offended: impl Fn(Handle, &Capture) -> bool, code: Code) -> Result {
        let offended = self.captures.iter_mut().filter(|(origin, capture)| is_offended(**origin, capture));
        require(offended.map(|(_, capture)| capture.spoiled = true).count() == 0, code)
    }

    /// For a call that cannot be made on a stream that is being captured.
    pub fn refuse_capture(&mut self, stream: Handle, code: Code) -> Result {
        let own = self.streams[&stream].capture;
        self.spoil(|origin, _| Some(origin) == own, code)?;
        self.refuse_implicit_capture(stream)
    }

    /// For a call that cannot be made on an event that was recorded in a capture.
    pub fn refuse_captured_event(&mut self, point: &CapturedPoint) -> Result {
        self.spoil(|_, capture| capture.id == point.id, Code::CAPTURED_EVENT)?;
        Err(Code::INVALID_VALUE)
    }

    /// The captures that the legacy stream would have to be in order with.
    pub fn blocking_captures(&self) -> Vec<Handle> {
        self.streams.values().filter(|stream| stream.blocking).filter_map(|stream| stream.capture).collect()
    }

    pub fn refuse_implicit_capture(&mut self, stream: Handle) -> Result {
        let blocking = if stream == Handle::NULL { self.blocking_captures() } else { Vec::new() };
        self.spoil(|origin, _| blocking.contains(&origin), Code::STREAM_CAPTURE_IMPLICIT)
    }

    /// For a call that allocates, frees or waits, which `cuThreadExchangeStreamCaptureMode` calls "potentially unsafe".
    pub fn refuse_unsafe_call(&mut self) -> Result {
        let (mode, thread) = (MODE.get(), thread::current().id());
        let is_offended = |_, capture: &Capture| match mode {
            Mode::RELAXED => false,
            _ if capture.thread == thread => capture.mode != Mode::RELAXED,
            _ => mode == Mode::GLOBAL && capture.mode == Mode::GLOBAL,
        };
        self.spoil(is_offended, Code::STREAM_CAPTURE_UNSUPPORTED)
    }
}
