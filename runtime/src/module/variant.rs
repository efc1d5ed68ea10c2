//! Decides whether a launch can use its kernel's variant.

use warpsmith_abi::variant::{MAX_ARGUMENTS, MAX_STEPS, Variant};

use crate::freeze::copy_frozen;
use crate::grid::Shape;
use crate::{Image, RawModule, Result};

#[derive(Clone, Copy)]
pub(super) struct LoadedVariant {
    pub entry: usize,
    variant: &'static Variant<'static>,
    /// With more registers than the plain entry, it allows smaller blocks.
    block_threads: u32,
}

impl LoadedVariant {
    pub fn find(image: &Image, code: &RawModule, kernel: &str) -> Result<Option<Self>> {
        let variant = image.variants.iter().find(|variant| variant.kernel == kernel);
        let Some((variant, entry)) = variant.and_then(|it| Some((it, code.find(it.entry)?))) else { return Ok(None) };
        Ok(Some(Self { entry, variant, block_threads: code.limits(entry)?.block_threads }))
    }

    /// If the variant suits the launch, this fits the shape to it and returns its further arguments. The device is
    /// little-endian, as the host must be, so an argument of 32 bits is the start of its `u64`.
    ///
    /// # Safety
    ///
    /// `parameters` point to the kernel's PTX parameters.
    #[inline]
    pub unsafe fn prepare<'a>(
        &self,
        parameters: &[*const u8],
        shape: &mut Shape,
        arguments: &'a mut [u64; MAX_ARGUMENTS],
    ) -> Option<&'a [u64]> {
        (shape.block.volume() <= self.block_threads.into()).then_some(())?;
        let read = |parameter: usize, offset, len| {
            let mut bytes = [0; 8];
            // SAFETY: a bundle's steps read within the parameters. They may meet padding, as in another case of an enum.
            unsafe { copy_frozen(parameters[parameter].add(offset), &mut bytes[..len]) };
            u64::from_le_bytes(bytes)
        };
        let mut numbers = [0; MAX_STEPS];
        self.variant.evaluate([shape.blocks.into(), shape.block.into()], read, &mut numbers)?;
        if let Some(step) = self.variant.blocks {
            shape.blocks.x = numbers[usize::from(step)].cast_unsigned();
        }
        let arguments = &mut arguments[..self.variant.arguments.len()];
        arguments.iter_mut().zip(self.variant.arguments).for_each(|(slot, argument)| *slot = argument.value(&numbers));
        Some(arguments)
    }
}
