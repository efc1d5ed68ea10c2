//! Seeded inputs on the device. Both sides read the same ones.

use std::iter;

use fastrand::Rng;
use warpsmith::{Buffer, Device, Pod, Result};

/// The values are bytes, so that one type serves all cases. What a case does not use is empty.
pub struct Inputs {
    pub len: usize,
    pub values: Buffer<u8>,
    /// What a sort moves along with its keys.
    pub payloads: Buffer<u8>,
    /// The start of each segment, and the end of the last.
    pub offsets: Buffer<u32>,
    pub flags: Buffer<bool>,
}

fn draw<T>(seed: u64, len: usize, mut one: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let mut random = Rng::with_seed(seed);
    (0..len).map(|_| one(&mut random)).collect()
}

impl Inputs {
    pub fn new<T: Pod>(device: &Device, len: usize, one: impl FnMut(&mut Rng) -> T) -> Result<Self> {
        let values = device.upload(bytemuck::cast_slice(&draw(1, len, one)))?;
        Ok(Self { len, values, payloads: device.zeros(0)?, offsets: device.zeros(0)?, flags: device.zeros(0)? })
    }

    pub fn with_payloads<T: Pod>(self, one: impl FnMut(&mut Rng) -> T) -> Result<Self> {
        Ok(Self { payloads: self.values.device().upload(bytemuck::cast_slice(&draw(2, self.len, one)))?, ..self })
    }

    /// The lengths are uniform around their mean, and none is 0.
    pub fn with_segments(self, mean: u32) -> Result<Self> {
        let (mut random, len) = (Rng::with_seed(3), self.len as u32);
        let next = |&start: &u32| (start < len).then(|| len.min(start + random.u32(1..2 * mean)));
        Ok(Self { offsets: self.values.device().upload(&Vec::from_iter(iter::successors(Some(0), next)))?, ..self })
    }

    /// Half of them are set.
    pub fn with_flags(self) -> Result<Self> {
        Ok(Self { flags: self.values.device().upload(&draw(4, self.len, Rng::bool))?, ..self })
    }
}

/// Any bits.
pub fn any<T: Pod>(random: &mut Rng) -> T {
    bytemuck::pod_read_unaligned(&random.u64(..).to_le_bytes()[..size_of::<T>()])
}

/// A whole number from -8 to 8. Sums of 2^28 of these stay far below 2^24, so they are exact in any order, and the
/// results can be compared bit for bit.
pub fn summand<T: From<i8>>(random: &mut Rng) -> T {
    random.i8(-8..=8).into()
}

/// From -1000 to 1000. It is never -0 or a NaN, which the two sides order differently.
pub fn real(random: &mut Rng) -> f32 {
    (random.f64() * 2000.0 - 1000.0) as f32
}

/// Runs of equal values, whose mean length is 4.
pub fn runs() -> impl FnMut(&mut Rng) -> u32 {
    let mut value = 0;
    move |random| {
        let bits = random.u64(..);
        value = if bits >> 62 == 0 { bits as u32 } else { value };
        value
    }
}
