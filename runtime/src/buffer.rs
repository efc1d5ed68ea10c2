//! Typed arrays in device memory.

use std::alloc::Layout;
use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::backend::{ALLOCATION_ALIGN, Backend};
use crate::{Device, DeviceCopy, Error, Result, Zeroable};

/// An array in a device's memory, made by [`Device::upload`] or [`Device::zeros`].
///
/// Dropping it waits for the device's work, so it is never freed under a running kernel.
pub struct Buffer<T: DeviceCopy> {
    device: Device,
    /// What the back end returned, which an over-aligned `address` lies inside. A buffer of no bytes has none.
    allocation: Option<u64>,
    address: u64,
    len: usize,
    elements: PhantomData<T>,
}

impl<T: DeviceCopy> Buffer<T> {
    pub(crate) fn upload(device: &Device, data: &[T]) -> Result<Self> {
        let mut buffer = Self::uninitialized(device, data.len())?;
        buffer.copy_from_slice(data)?;
        Ok(buffer)
    }

    pub(crate) fn zeros(device: &Device, len: usize) -> Result<Self>
    where
        T: Zeroable,
    {
        let buffer = Self::uninitialized(device, len)?;
        // SAFETY: the range is the buffer, and zero is a valid `T`.
        buffer.transfer(|backend, bytes| unsafe { backend.zero(buffer.address, bytes) })?;
        Ok(buffer)
    }

    /// The caller fills it before anyone else sees it.
    fn uninitialized(device: &Device, len: usize) -> Result<Self> {
        let layout = Layout::array::<T>(len).or(Err(Error::SizeOverflow { len, element_bytes: size_of::<T>() }))?;
        // A `Layout` is at most half the address space, so the slack cannot overflow.
        // An atomic operation on one byte or two exchanges the whole word around them.
        let bytes = layout.size().next_multiple_of(4) + layout.align().saturating_sub(ALLOCATION_ALIGN);
        let allocation = device.run(|backend| (layout.size() > 0).then(|| backend.allocate(bytes)).transpose())?;
        // Even the pointer of an empty slice must be aligned and not null.
        let address = allocation.unwrap_or(ALLOCATION_ALIGN as u64).next_multiple_of(layout.align() as u64);
        Ok(Self { device: device.clone(), allocation, address, len, elements: PhantomData })
    }

    /// Runs `work` with the size in bytes. A buffer of no bytes only waits, so that it too reports a failed kernel.
    fn transfer(&self, work: impl FnOnce(&dyn Backend, usize) -> Result<()>) -> Result<()> {
        self.device.run(|backend| match self.len * size_of::<T>() {
            0 => backend.synchronize(),
            bytes => work(backend, bytes),
        })
    }

    /// Waits for the device's work and copies the elements to the host. A kernel that failed is reported here at the
    /// latest.
    pub fn download(&self) -> Result<Vec<T>> {
        let mut data = Vec::<T>::new();
        data.try_reserve_exact(self.len).or(Err(Error::OutOfHostMemory { bytes: self.len * size_of::<T>() }))?;
        // SAFETY: the range is the buffer, and the vector has room for it.
        self.transfer(|backend, bytes| unsafe { backend.read(self.address, data.as_mut_ptr().cast(), bytes) })?;
        // SAFETY: all elements were copied. They were valid when the buffer was made, and kernels keep them so.
        unsafe { data.set_len(self.len) };
        Ok(data)
    }

    /// Overwrites the elements with `data`, which has the same length, after the device's earlier work.
    pub fn copy_from_slice(&mut self, data: &[T]) -> Result<()> {
        if data.len() != self.len {
            return Err(Error::LengthMismatch { buffer: self.len, slice: data.len() });
        }
        // SAFETY: the range is the buffer, and `data` has as many bytes.
        self.transfer(|backend, bytes| unsafe { backend.write(self.address, data.as_ptr().cast(), bytes) })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device address of the first element, for a raw launch. It is never 0, and is a multiple of 256 and of the
    /// alignment of `T`, even for an empty buffer.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The device that holds the buffer.
    pub fn device(&self) -> &Device {
        &self.device
    }
}

impl<T: DeviceCopy> Buffer<MaybeUninit<T>> {
    pub(crate) fn uninit(device: &Device, len: usize) -> Result<Self> {
        Self::uninitialized(device, len)
    }

    /// The same memory, as initialized elements.
    ///
    /// # Safety
    ///
    /// The work asked for so far writes a valid `T` to every element.
    pub unsafe fn assume_init(mut self) -> Buffer<T> {
        let (device, allocation) = (self.device.clone(), self.allocation.take());
        Buffer { device, allocation, address: self.address, len: self.len, elements: PhantomData }
    }
}

impl<T: DeviceCopy> Drop for Buffer<T> {
    fn drop(&mut self) {
        if let Some(allocation) = self.allocation {
            // SAFETY: the buffer owns the allocation. If a kernel has failed, the device keeps that error for the next
            // call, and the memory goes with the device.
            let _ = self.device.run(|backend| unsafe { backend.free(allocation) });
        }
    }
}

impl<T: DeviceCopy> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>({} at {:#x} on {})", std::any::type_name::<T>(), self.len, self.address, self.device)
    }
}
