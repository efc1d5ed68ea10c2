//! Streams and events.

use std::ffi::c_uint;
use std::sync::Arc;

use super::{Out, put};
use crate::code::{Code, Result, require};
use crate::context::{Context, Event, EventState, Handle};
use crate::driver::with_context;
use crate::streams::{Point, Stream, Work};

const STREAM_NON_BLOCKING: c_uint = 1;
const EVENT_BLOCKING_SYNC: c_uint = 1;
const EVENT_DISABLE_TIMING: c_uint = 2;

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(stream: Out<Handle>, flags: c_uint) -> Code {
    with_context(|context| {
        require(flags & !STREAM_NON_BLOCKING == 0, Code::INVALID_VALUE)?;
        put(stream, || {
            let handle = Handle::new();
            context.streams.insert(handle, Stream::new(flags == 0));
            Ok(handle)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Code {
    with_context(|context| {
        require(context.stream(stream)? != Handle::NULL, Code::INVALID_HANDLE)?;
        if let Some(origin) = context.streams[&stream].capture {
            _ = context.end_capture(origin);
        }
        context.streams.entry(stream).and_modify(|stream| stream.destroyed = true);
        Ok(())
    })
}

/// The point that the host is to wait for, or to ask about.
pub(super) fn end_for_host(context: &mut Context, stream: Handle) -> Result<Point> {
    let stream = context.stream(stream)?;
    context.refuse_capture(stream, Code::STREAM_CAPTURE_UNSUPPORTED)?;
    context.refuse_unsafe_call()?;
    Ok(context.end_of(stream))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Handle) -> Code {
    with_context(|context| end_for_host(context, stream).and_then(|end| context.run(end)))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamQuery(stream: Handle) -> Code {
    with_context(|context| end_for_host(context, stream).and_then(|end| context.query(end)))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint) -> Code {
    with_context(|context| {
        let stream = context.stream(stream)?;
        require(flags == 0, Code::INVALID_VALUE)?;
        match context.event(event)?.state.clone() {
            EventState::Unused => Ok(()),
            EventState::Captured(point) => context.join_capture(stream, &point),
            EventState::Recorded(point, _) => {
                context.refuse_capture(stream, Code::STREAM_CAPTURE_ISOLATION)?;
                context.enqueue(stream, Work::Wait(point))
            }
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(event: Out<Handle>, flags: c_uint) -> Code {
    with_context(|context| {
        require(flags & !(EVENT_BLOCKING_SYNC | EVENT_DISABLE_TIMING) == 0, Code::INVALID_VALUE)?;
        put(event, || {
            let handle = Handle::new();
            context
                .events
                .insert(handle, Event { timed: flags & EVENT_DISABLE_TIMING == 0, state: EventState::Unused });
            Ok(handle)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: Handle) -> Code {
    with_context(|context| require(context.events.remove(&event).is_some(), Code::INVALID_HANDLE))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Code {
    with_context(|context| {
        let stream = context.stream(stream)?;
        context.event(event)?;
        let state = match context.captured_end_of(stream)? {
            Some(point) => EventState::Captured(point),
            None => {
                let time = Arc::default();
                context.enqueue(stream, Work::Record(Arc::clone(&time)))?;
                EventState::Recorded(context.end_of(stream), time)
            }
        };
        context.event(event)?.state = state;
        Ok(())
    })
}

fn with_point(event: Handle, call: fn(&mut Context, Point) -> Result) -> Code {
    with_context(|context| match context.event(event)?.state.clone() {
        EventState::Unused => Ok(()),
        EventState::Captured(point) => context.refuse_captured_event(&point),
        EventState::Recorded(point, _) => context.refuse_unsafe_call().and_then(|()| call(context, point)),
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: Handle) -> Code {
    with_point(event, Context::run)
}

#[unsafe(no_mangle)]
extern "C" fn cuEventQuery(event: Handle) -> Code {
    with_point(event, Context::query)
}

/// The time is that which the emulator took.
#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime_v2(milliseconds: Out<f32>, start: Handle, end: Handle) -> Code {
    with_context(|context| {
        let mut time = |event| match context.event(event)? {
            Event { timed: true, state: EventState::Recorded(_, time) } => time.get().copied().ok_or(Code::NOT_READY),
            _ => Err(Code::INVALID_HANDLE),
        };
        let (start, end) = (time(start)?, time(end)?);
        // One of the two differences is zero.
        put(milliseconds, || Ok(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1000.0))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle) -> Code {
    cuEventElapsedTime_v2(milliseconds, start, end)
}
