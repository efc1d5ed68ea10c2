//! The argument for a slice of variables with their gradient.

use warpsmith_device::ad::Active;

use super::lowered::{Memory, MemoryMut, Parts, refuse};
use super::{arguments, pointer};
use crate::{ArgumentError, DeviceCopy};

arguments! {
    [T: DeviceCopy, V: Memory<T>, G: MemoryMut<T>] (&V, &mut G) => Active<'static, T>, |it, parts| {
        let (values, gradient) = (it.0.elements(), it.1.elements());
        if values != gradient {
            return Err(refuse(ArgumentError::GradientLength { values, gradient }));
        }
        parts.gather(|parts| {
            let both = [it.0.read(parts)?, pointer(it.1.write(parts)?)];
            both.into_iter().for_each(|part| parts.push(part));
            Ok(())
        })
    };
}
