//! Borrowed parts of buffers: ranges, halves, and the same bytes as another type.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Bound, Deref, Range, RangeBounds};
use std::{any, fmt, ptr};

use crate::{Buffer, DeviceCopy, Error, NoUninit, Pod, Result, Stream};

/// Elements of a [`Buffer`], borrowed to read. It dereferences to a `Buffer`, and a launch takes `&view`.
///
/// It keeps its buffer from being written or dropped:
///
/// ```compile_fail,E0502
/// # fn f(mut buffer: warpsmith::Buffer<u32>) -> warpsmith::Result<()> {
/// let view = buffer.slice(..2)?;
/// buffer.copy_from_slice(&[1, 2, 3])?;
/// view.download()?;
/// # Ok(()) }
/// ```
///
/// ```compile_fail,E0505
/// # fn f(buffer: warpsmith::Buffer<u32>) -> warpsmith::Result<()> {
/// let view = buffer.slice(..2)?;
/// drop(buffer);
/// view.download()?;
/// # Ok(()) }
/// ```
pub struct View<'a, T: DeviceCopy> {
    /// Shares its parent's count of the memory, so it is never dropped, and never lent out where it could be replaced.
    buffer: ManuallyDrop<Buffer<T>>,
    borrow: PhantomData<&'a ()>,
}

/// Elements of a [`Buffer`], borrowed exclusively. It dereferences to a `Buffer`, and a launch takes `&mut view`.
///
/// Views that do not overlap can be written on different streams at once. Two ranges of one buffer come from
/// [`split_at_mut`](Buffer::split_at_mut), and in no other way:
///
/// ```compile_fail,E0499
/// # fn f(mut buffer: warpsmith::Buffer<u32>) -> warpsmith::Result<()> {
/// let (mut low, high) = (buffer.slice_mut(..2)?, buffer.slice_mut(1..)?);
/// low.copy_from(&high)?;
/// # Ok(()) }
/// ```
///
/// It cannot be exchanged for a buffer that outlives the borrow:
///
/// ```compile_fail,E0596
/// # fn f(mut buffer: warpsmith::Buffer<u32>, mut other: warpsmith::Buffer<u32>) -> warpsmith::Result<()> {
/// let mut view = buffer.slice_mut(..2)?;
/// std::mem::swap(&mut *view, &mut other);
/// # Ok(()) }
/// ```
pub struct ViewMut<'a, T: DeviceCopy>(View<'a, T>);

/// The ends of a range in so many elements, which need not lie in them.
pub(crate) fn resolve(range: impl RangeBounds<usize>, len: usize) -> Range<u128> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&start) => start as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    start..end
}

impl<T: DeviceCopy> Buffer<T> {
    /// `len` elements from byte `offset` on. The caller keeps them within this buffer, aligned and valid.
    fn part<U: DeviceCopy>(&self, offset: usize, len: usize) -> View<'_, U> {
        // SAFETY: the copy is never dropped, and ends with the borrow of the original.
        let memory = unsafe { ptr::read(&self.memory) };
        let buffer = Buffer { memory, address: self.address + offset as u64, len, elements: PhantomData };
        View { buffer: ManuallyDrop::new(buffer), borrow: PhantomData }
    }

    /// The elements in a range.
    ///
    /// ```
    /// # if !cfg!(feature = "emulator") { return Ok(()) }
    /// # let device = warpsmith::Device::auto()?;
    /// assert_eq!(device.upload(&[1, 2, 3, 4])?.slice(1..3)?.download()?, [2, 3]);
    /// # Ok::<(), warpsmith::Error>(())
    /// ```
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        let Range { start, end } = resolve(range, self.len);
        if start > end || end > self.len as u128 {
            let clamp = |index| usize::try_from(index).unwrap_or(usize::MAX);
            return Err(Error::OutOfRange { start: clamp(start), end: clamp(end), len: self.len });
        }
        Ok(self.part(start as usize * size_of::<T>(), (end - start) as usize))
    }

    /// The elements before `middle`, and the rest.
    pub fn split_at(&self, middle: usize) -> Result<(View<'_, T>, View<'_, T>)> {
        Ok((self.slice(..middle)?, self.slice(middle..)?))
    }

    /// The same bytes as elements of another type. They must be aligned for it, and make a whole number of elements.
    ///
    /// The new type is [`Pod`], so that no element can be invalid. The old one has no padding, and may be `bool`:
    ///
    /// ```compile_fail,E0277
    /// # fn f(bytes: warpsmith::Buffer<u8>) {
    /// bytes.cast::<bool>();
    /// # }
    /// ```
    pub fn cast<U: DeviceCopy + Pod>(&self) -> Result<View<'_, U>>
    where
        T: NoUninit,
    {
        let (element, bytes, element_bytes) = (any::type_name::<U>(), self.bytes(), size_of::<U>());
        if !self.address.is_multiple_of(align_of::<U>() as u64) {
            Err(Error::Misaligned { element, address: self.address, align: align_of::<U>() })
        } else if bytes.checked_rem(element_bytes) != Some(0) {
            Err(Error::UnevenCast { element, bytes, element_bytes })
        } else {
            Ok(self.part(0, bytes / element_bytes))
        }
    }
}

/// The views that an exclusive borrow gives.
macro_rules! mutable_views {
    () => {
        /// The elements in a range, to write.
        pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
            self.slice(range).map(ViewMut)
        }

        /// The elements before `middle`, and the rest, to write.
        pub fn split_at_mut(&mut self, middle: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
            self.split_at(middle).map(|(low, high)| (ViewMut(low), ViewMut(high)))
        }

        /// Like [`Buffer::cast`], to write. Both types are [`Pod`].
        pub fn cast_mut<U: DeviceCopy + Pod>(&mut self) -> Result<ViewMut<'_, U>>
        where
            T: Pod,
        {
            self.cast().map(ViewMut)
        }
    };
}

impl<T: DeviceCopy> Buffer<T> {
    mutable_views!();
}

impl<T: DeviceCopy> ViewMut<'_, T> {
    mutable_views!();

    /// See [`Buffer::copy_from_slice`].
    pub fn copy_from_slice(&mut self, data: &[T]) -> Result<()> {
        self.0.buffer.copy_from_slice(data)
    }

    /// See [`Buffer::copy_from`].
    pub fn copy_from(&mut self, source: &Buffer<T>) -> Result<()> {
        self.0.buffer.copy_from(source)
    }

    /// See [`Buffer::host_slice_mut`].
    pub fn host_slice_mut(&mut self) -> Result<&mut [T]> {
        self.0.buffer.host_slice_mut()
    }

    /// See [`Buffer::write_on`].
    pub fn write_on(&mut self, stream: &Stream) -> Result<u64> {
        self.0.buffer.write_on(stream)
    }
}

impl<'a, T: DeviceCopy> From<&'a mut Buffer<T>> for ViewMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        Self(buffer.part(0, buffer.len))
    }
}

impl<'a, T: DeviceCopy> From<&'a mut ViewMut<'_, T>> for ViewMut<'a, T> {
    fn from(view: &'a mut ViewMut<'_, T>) -> Self {
        Self(view.part(0, view.len))
    }
}

impl<T: DeviceCopy> Deref for View<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.buffer
    }
}

impl<T: DeviceCopy> Deref for ViewMut<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.0
    }
}

/// So that a library's function can take any of the three, owned or borrowed, as an `impl AsRef<Buffer<T>>`.
macro_rules! as_buffer {
    ($($type:ty),*) => {$(
        impl<T: DeviceCopy> AsRef<Buffer<T>> for $type {
            fn as_ref(&self) -> &Buffer<T> {
                self
            }
        }
    )*};
}
as_buffer!(Buffer<T>, View<'_, T>, ViewMut<'_, T>);

impl<T: DeviceCopy> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("View").field(&**self).finish()
    }
}

impl<T: DeviceCopy> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ViewMut").field(&**self).finish()
    }
}
