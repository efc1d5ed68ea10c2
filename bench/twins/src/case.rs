//! A pair of kernels, and the sizes that it comes in.

use warpsmith::Device;

use crate::{Problem, Result};

/// The reference kernels count in 32 bits.
const MAX_VOLUME: u64 = 1 << 30;

pub(crate) type Prepared = Result<Box<dyn Problem>>;
type Prepare = Box<dyn Fn(&Device, &[u32]) -> Prepared>;

/// An entry that both sides have. A generic kernel has a case for each instance.
pub struct Case {
    /// The entry's name.
    pub name: &'static str,
    /// What each number of a size counts. Where a kernel needs whole tiles, it counts tiles.
    pub dimensions: Vec<&'static str>,
    /// Small sizes that reach the kernel's edges.
    pub test_sizes: Vec<Vec<u32>>,
    /// The oldest sm that has the kernel, or 0.
    pub min_sm: u32,
    prepare: Prepare,
}

impl Case {
    pub(crate) fn new<const N: usize>(
        name: &'static str,
        dimensions: [&'static str; N],
        test_sizes: &[[u32; N]],
        prepare: impl Fn(&Device, [u32; N]) -> Prepared + 'static,
    ) -> Self {
        Self {
            name,
            dimensions: dimensions.into(),
            test_sizes: test_sizes.iter().map(Vec::from).collect(),
            min_sm: 0,
            prepare: Box::new(move |device, size| prepare(device, size.try_into()?)),
        }
    }

    pub(crate) fn since(self, min_sm: u32) -> Self {
        Self { min_sm, ..self }
    }

    /// Whether the device is new enough.
    pub fn runs_on(&self, device: &Device) -> bool {
        device.compute_capability().sm() >= self.min_sm
    }

    /// Makes the inputs for a size, the same each time, and puts them on the device.
    pub fn prepare(&self, device: &Device, size: &[u32]) -> Result<Box<dyn Problem>> {
        let volume = size.iter().fold(1_u64, |volume, &number| volume.saturating_mul(number.into()));
        if size.len() != self.dimensions.len() || !(1..=MAX_VOLUME).contains(&volume) {
            let Self { name, dimensions, .. } = self;
            let dimensions = dimensions.join(", ");
            return Err(
                format!("{name} has no size {size:?}; give [{dimensions}], with a product from 1 to 2^30").into()
            );
        }
        (self.prepare)(device, size)
    }
}
