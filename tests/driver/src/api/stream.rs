//! Streams and events.

use std::ffi::c_uint;

use super::{Out, put};
use crate::code::{Code, require};
use crate::context::{Event, EventState, Handle, Work};
use crate::driver::with_context;

const STREAM_NON_BLOCKING: c_uint = 1;
const EVENT_BLOCKING_SYNC: c_uint = 1;
const EVENT_DISABLE_TIMING: c_uint = 2;

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(stream: Out<Handle>, flags: c_uint) -> Code {
    with_context(|context| {
        require(flags & !STREAM_NON_BLOCKING == 0, Code::INVALID_VALUE)?;
        put(stream, || {
            let handle = Handle::new();
            context.streams.insert(handle);
            Ok(handle)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Code {
    with_context(|context| require(context.streams.remove(&stream), Code::INVALID_HANDLE))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Handle) -> Code {
    with_context(|context| context.check_stream(stream).and_then(|()| context.finish()))
}

/// All streams share one queue, so the order that is asked for holds already.
#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint) -> Code {
    with_context(|context| {
        context.check_stream(stream)?;
        context.event(event)?;
        require(flags == 0, Code::INVALID_VALUE)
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
        context.check_stream(stream)?;
        context.event(event)?;
        context.enqueue(Work::Record(event))?;
        context.event(event)?.state = EventState::Waiting;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: Handle) -> Code {
    with_context(|context| match context.event(event)?.state {
        EventState::Waiting => context.finish(),
        EventState::Unused | EventState::Reached(_) => Ok(()),
    })
}

/// Does the waiting work, or a program that polls would never see it done.
#[unsafe(no_mangle)]
extern "C" fn cuEventQuery(event: Handle) -> Code {
    cuEventSynchronize(event)
}

/// The time is that which the emulator took.
#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime_v2(milliseconds: Out<f32>, start: Handle, end: Handle) -> Code {
    with_context(|context| {
        let mut time = |event| match *context.event(event)? {
            Event { timed: true, state: EventState::Reached(time) } => Ok(time),
            Event { timed: true, state: EventState::Waiting } => Err(Code::NOT_READY),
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
