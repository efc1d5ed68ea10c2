use warpsmith_device::atomic::{AtomicU8, AtomicU32, Ordering};
use warpsmith_device::{Disjoint, constant, global, kernel};

use crate::params::Inner;

#[constant]
pub static WEIGHTS: [f32; 3] = [1.0, 2.0, 3.0];

#[global]
pub static OFFSET: f64 = 0.5;

#[global]
pub static VISITS: [AtomicU32; 2] = [AtomicU32::new(0), AtomicU32::new(100)];

/// The GPU updates the whole word around it.
#[global]
pub static BYTE: AtomicU8 = AtomicU8::new(250);

#[global]
pub static LAYOUT: [Inner; 1] = [Inner { value: FIRST }];
#[cfg(feature = "wide")]
const FIRST: u32 = 0;
#[cfg(not(feature = "wide"))]
const FIRST: [u16; 2] = [0; 2];

#[kernel]
pub fn weigh(mut out: Disjoint<f64>) {
    if let Some((i, out)) = out.own() {
        *out = f64::from(WEIGHTS[i % 3] * WEIGHTS[0]) + *OFFSET;
        BYTE.fetch_add(1, Ordering::Relaxed);
        VISITS[i % 2].fetch_add(1, Ordering::Relaxed);
    }
}
