//! How many blocks and clusters run at once on the GPU, which has one multiprocessor.

use std::ffi::c_int;

use warpsmith_emulator::{Device, Launch};

use super::launch_config::{LaunchConfig, check_cluster};
use super::{Out, put};
use crate::code::{Code, require};
use crate::config::resident_threads;
use crate::context::{Function, Handle};
use crate::driver::with_context;

fn resident_blocks(device: &Device, function: &Function, threads: u32, dynamic_bytes: usize) -> u32 {
    if dynamic_bytes > function.max_dynamic_shared_bytes as usize || threads > device.limits().block_threads {
        return 0;
    }
    let needed = dynamic_bytes as u32 + function.kernel.static_shared_bytes();
    let by_threads = resident_threads(device.sm()) / threads.next_multiple_of(32);
    by_threads.min(device.limits().shared_bytes.checked_div(needed).unwrap_or(32).min(32))
}

/// The clusters of a launch whose block and cluster are not empty, and the blocks of each. Without clusters, each block
/// counts as one. A real GPU has a multiprocessor for each block of a cluster, so one fits if a block does.
pub(super) fn resident_clusters(device: &Device, function: &Function, launch: &Launch) -> (u32, u32) {
    let volume = |extents: [u32; 3]| extents.into_iter().fold(1, u32::saturating_mul);
    let size = launch.cluster.or(function.kernel.required_cluster()).map_or(1, volume);
    let blocks = resident_blocks(device, function, volume(launch.block), launch.shared_bytes as usize);
    ((blocks / size).max(blocks.min(1)), size)
}

#[unsafe(no_mangle)]
extern "C" fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: Out<u32>,
    function: Handle,
    threads: c_int,
    dynamic_bytes: usize,
) -> Code {
    with_context(|context| {
        let (device, function) = (context.device.clone(), context.function(function)?);
        require(threads > 0, Code::INVALID_VALUE)?;
        put(blocks, || Ok(resident_blocks(&device, function, threads as u32, dynamic_bytes)))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuOccupancyMaxActiveClusters(
    clusters: Out<u32>,
    function: Handle,
    config: Option<&LaunchConfig>,
) -> Code {
    with_context(|context| {
        // SAFETY: the caller gives as many attributes as it says.
        let (launch, _) = unsafe { config.ok_or(Code::INVALID_VALUE)?.read() }?;
        let (device, function) = (context.device.clone(), context.function(function)?);
        require(!launch.block.contains(&0), Code::INVALID_VALUE)?;
        check_cluster(&device, &function.kernel, &launch)?;
        put(clusters, || Ok(resident_clusters(&device, function, &launch).0))
    })
}
