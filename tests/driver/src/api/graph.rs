//! Capturing a stream, and launching what was captured.

use super::{Out, put, put_optional};
use crate::capture::{MODE, Mode};
use crate::code::{Code, require};
use crate::context::Handle;
use crate::driver::{with_context, with_driver};
use crate::streams::Work;

#[unsafe(no_mangle)]
extern "C" fn cuThreadExchangeStreamCaptureMode(mode: Option<&mut Mode>) -> Code {
    with_driver(|_| {
        let mode = mode.ok_or(Code::INVALID_VALUE)?;
        mode.check()?;
        *mode = MODE.replace(*mode);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamBeginCapture_v2(stream: Handle, mode: Mode) -> Code {
    with_context(|context| context.begin_capture(context.stream(stream)?, mode))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamIsCapturing(stream: Handle, status: Out<u32>) -> Code {
    with_context(|context| {
        let stream = context.stream(stream)?;
        require(stream != Handle::NULL || context.blocking_captures().is_empty(), Code::STREAM_CAPTURE_IMPLICIT)?;
        let capture = context.streams[&stream].capture.map(|origin| &context.captures[&origin]);
        // NONE, ACTIVE or INVALIDATED.
        put(status, || Ok(capture.map_or(0, |capture| 1 + u32::from(capture.spoiled))))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamEndCapture(stream: Handle, graph: Out<Handle>) -> Code {
    with_context(|context| {
        let nodes = context.end_capture(context.stream(stream)?);
        let handle = if nodes.is_ok() { Handle::new() } else { Handle::NULL };
        put_optional(graph, handle);
        context.graphs.insert(handle, nodes?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphDestroy(graph: Handle) -> Code {
    with_context(|context| require(context.graphs.remove(&graph).is_some(), Code::INVALID_VALUE))
}

/// Takes only `AUTO_FREE_ON_LAUNCH`, which changes nothing in a graph without allocations.
#[unsafe(no_mangle)]
extern "C" fn cuGraphInstantiateWithFlags(executable: Out<Handle>, graph: Handle, flags: u64) -> Code {
    with_context(|context| {
        require(flags <= 1, Code::NOT_SUPPORTED)?;
        put(executable, || {
            let (handle, nodes) = (Handle::new(), context.graphs.get(&graph).ok_or(Code::INVALID_VALUE)?.clone());
            context.executables.insert(handle, (nodes, None));
            Ok(handle)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphExecDestroy(executable: Handle) -> Code {
    with_context(|context| require(context.executables.remove(&executable).is_some(), Code::INVALID_VALUE))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphLaunch(executable: Handle, stream: Handle) -> Code {
    with_context(|context| {
        let stream = context.stream(stream)?;
        context.refuse_capture(stream, Code::STREAM_CAPTURE_UNSUPPORTED)?;
        let (nodes, previous) = context.executables.get(&executable).ok_or(Code::INVALID_VALUE)?.clone();
        for work in previous.map(Work::Wait).into_iter().chain(nodes) {
            context.enqueue(stream, work)?;
        }
        let end = context.end_of(stream);
        context.executables.entry(executable).and_modify(|executable| executable.1 = Some(end));
        Ok(())
    })
}
