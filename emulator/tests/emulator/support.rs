//! Wraps a few lines of PTX in a kernel, and runs it.

use warpsmith_emulator::{Device, Fault, Launch, LaunchError, Options};

pub const HEADER: &str = ".version 8.7\n.target sm_90\n.address_size 64\n";

/// A module with `items` and the kernel `test`. Its `body` finds the thread's index in `%t`, a buffer in `%out` and
/// the thread's own word of it in `%own`; what it leaves in `%r0` is stored there.
pub fn module(items: &str, body: &str) -> String {
    format!(
        "{HEADER}{items}
        .entry test(.param .u64 out) {{
            .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %t, %r<8>; .reg .b64 %out, %own, %d<4>;
            ld.param.u64 %out, [out];
            mov.u32 %t, %tid.x;
            mad.wide.u32 %own, %t, 4, %out;
            mov.u32 %r0, 0;
            {body}
            st.global.u32 [%own], %r0;
        }}"
    )
}

pub fn device(configure: impl FnOnce(&mut Options)) -> Device {
    let mut options = Options::default();
    configure(&mut options);
    Device::with_options(90, options).unwrap()
}

/// Runs `test` on a buffer of one zeroed word for each thread of a block, and returns the buffer.
pub fn run_on(device: &Device, ptx: &str, blocks: u32, threads: u32) -> Result<Vec<u32>, LaunchError> {
    let kernel = device.load(ptx).unwrap().kernel("test").unwrap();
    let mut bytes = vec![0; 4 * threads as usize];
    let out = device.alloc(bytes.len() as u64).unwrap();
    device.write(out, &bytes).unwrap();
    kernel.launch(&Launch { grid: [blocks, 1, 1], block: [threads, 1, 1], shared_bytes: 16 }, &out.to_le_bytes())?;
    device.read(out, &mut bytes).unwrap();
    Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}

pub fn run(items: &str, body: &str, threads: u32) -> Vec<u32> {
    run_on(&device(|_| {}), &module(items, body), 1, threads).unwrap()
}

#[track_caller]
pub fn fault_of(result: Result<Vec<u32>, LaunchError>) -> Fault {
    match result {
        Err(LaunchError::Fault(fault)) => *fault,
        other => panic!("expected a fault, got {other:?}"),
    }
}

#[track_caller]
pub fn fault(items: &str, body: &str, threads: u32) -> Fault {
    fault_of(run_on(&device(|_| {}), &module(items, body), 1, threads))
}

pub fn line_of(ptx: &str, text: &str) -> u32 {
    ptx.lines().position(|line| line.contains(text)).unwrap() as u32 + 1
}
