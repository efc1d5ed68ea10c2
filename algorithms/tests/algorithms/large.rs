//! The longest input, whose indices need all 32 bits.

use warpsmith::{Buffer, Device};
use warpsmith_algorithms::{Algorithms, MAX_LEN, Result};
use warpsmith_test_support::on_real_gpu;

fn bytes_at(buffer: &Buffer<u8>, places: [usize; 3]) -> [u8; 3] {
    places.map(|at| buffer.slice(at..=at).unwrap().download().unwrap()[0])
}

/// Off a GPU it takes the same steps on a short input, unless `WARPSMITH_LONGEST` is set.
#[test]
fn the_longest_input_works() -> Result<()> {
    let len = if on_real_gpu() || std::env::var_os("WARPSMITH_LONGEST").is_some() { MAX_LEN } else { 50_000 };
    let (middle, last) = (len / 8 * 5, len - 1);
    let device = match on_real_gpu() {
        true => Device::auto()?,
        false => Device::emulator_with(None, |options| (options.checks, options.memory_bytes) = (false, 16 << 30))?,
    };
    let (algorithms, mut bytes) = (Algorithms::new(&device)?, device.zeros::<u8>(len)?);
    bytes.slice_mut(middle..=middle)?.copy_from_slice(&[3])?;
    bytes.slice_mut(last..)?.copy_from_slice(&[4])?;
    assert_eq!((algorithms.sum(&bytes)?, algorithms.arg_max(&bytes)?), (7, Some((last, 4))));
    let mut bins = device.zeros(2)?;
    algorithms.histogram_even(&bytes, 0..6, &mut bins)?;
    assert_eq!(bins.download()?, [len as u32 - 2, 2]);

    algorithms.inclusive_sum(&mut bytes)?;
    assert_eq!(bytes_at(&bytes, [middle - 1, middle, last]), [0, 3, 7]);
    let mut other = device.zeros(len)?;
    assert_eq!(algorithms.select(&bytes, &bytes, &mut other)?, len - middle);
    assert_eq!(bytes_at(&other, [0, last - middle, last - middle + 1]), [3, 7, 0]);
    assert_eq!(algorithms.unique(&bytes, &mut other)?, 3);
    assert_eq!(bytes_at(&other, [0, 1, 2]), [0, 3, 7]);
    drop(other);

    algorithms.sort_descending(&mut bytes)?;
    assert_eq!(bytes_at(&bytes, [0, last - middle, last - middle + 1]), [7, 3, 0]);
    assert_eq!(bytes_at(&bytes, [1, middle, last]), [3, 0, 0]);
    Ok(())
}
