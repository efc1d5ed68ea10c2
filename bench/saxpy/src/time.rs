//! Times both saxpys on a GPU.

use std::path::Path;
use std::time::Instant;

use warpsmith::{Device, Grid};

use crate::{KERNELS, Result, median};

const BLOCK: u32 = 256;
const ROUNDS: usize = 15;
const LAUNCHES: usize = 20;

pub fn print(nvcc_ptx: &Path) -> Result<()> {
    let device = Device::cuda(0)?;
    // A gibibyte a buffer is far past any cache. The stand-in driver only rehearses the steps.
    let len: usize = std::env::var("WARPSMITH_BENCH_ELEMENTS").map_or(Ok(1 << 28), |len| len.parse())?;
    let (ours, theirs) = (device.load(&KERNELS)?, device.load_ptx(&std::fs::read_to_string(nvcc_ptx)?)?);
    let xs: Vec<f32> = (0..len).map(|i| (i % 1009) as f32).collect();
    let (x, mut y) = (device.upload(&xs)?, device.upload(&xs)?);
    let grid = Grid::new((len as u32).div_ceil(BLOCK), BLOCK);

    let mut seconds = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (side, samples) in seconds.iter_mut().enumerate() {
            let start = Instant::now();
            for _ in 0..LAUNCHES {
                if side == 0 {
                    ours.launch(example_kernel::saxpy, grid, (2.0, &x, &mut y))?;
                } else {
                    // SAFETY: these are the parameters of the reference kernel, and both buffers have `len` elements.
                    unsafe {
                        theirs.launch_raw("saxpy", grid, &[&2.0_f32, &x.address(), &y.address(), &(len as u32)])
                    }?;
                }
            }
            device.synchronize()?;
            samples.push(start.elapsed().as_secs_f64() / LAUNCHES as f64);
        }
    }
    // Every sum is a whole number below 2^24, so it is exact.
    let factor = (1 + 2 * 2 * ROUNDS * LAUNCHES) as f32;
    if !y.download()?.into_iter().eq(xs.iter().map(|x| x * factor)) {
        return Err("saxpy differs from the CPU".into());
    }

    let [ours, theirs] = seconds.map(median);
    println!("saxpy on {device}, {len} elements (median of {ROUNDS} interleaved rounds of {LAUNCHES} launches):");
    for (name, seconds) in [("Warpsmith", ours), ("nvcc", theirs)] {
        println!("  {name:10}{:9.1} us{:8.0} GB/s", seconds * 1e6, 12.0 * len as f64 / seconds / 1e9);
    }
    println!("  time ratio {:.3}", ours / theirs);
    Ok(())
}
