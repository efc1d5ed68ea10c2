//! The ways in which a tensor or a list can be refused.

use super::TensorMapError;

/// Why a [`TensorView`](crate::TensorView) or a [`TensorViewMut`](crate::TensorViewMut) cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ShapeError {
    /// The shape's product is not the buffer's length.
    #[error(
        "the shape {shape:?} does not make the buffer's {len} elements; correct it, or take a `slice` of the buffer first"
    )]
    #[non_exhaustive]
    Length {
        /// The shape that was asked for.
        shape: Vec<usize>,
        /// The buffer's length.
        len: usize,
    },

    /// The shape and the strides differ in length.
    #[error("the shape has {extents} axes, and there are {strides} strides; give one for each axis")]
    #[non_exhaustive]
    Strides {
        /// The length of the shape.
        extents: usize,
        /// The number of strides.
        strides: usize,
    },

    /// It would have more than 8 axes.
    #[error("it would have more than 8 axes; make it with fewer, such as without those of one element")]
    TooManyAxes,

    /// An element's index would not fit in an `isize`.
    #[error("its strides reach beyond any buffer; check them, and that they count elements and not bytes")]
    TooLarge,

    /// An axis was named that it does not have.
    #[error("it has {rank} axes, and so no axis {axis}; they are numbered from 0")]
    #[non_exhaustive]
    NoSuchAxis {
        /// The axis that was named.
        axis: usize,
        /// How many it has.
        rank: usize,
    },

    /// A list of axes is not a permutation.
    #[error("{axes:?} is not an order of its {rank} axes; name each once, from 0")]
    #[non_exhaustive]
    Permutation {
        /// The list.
        axes: Vec<usize>,
        /// How many axes it has.
        rank: usize,
    },

    /// A range does not lie in its axis.
    #[error(
        "{start}..{end} is not a range in the {extent} elements of axis {axis}; it must run forwards, and end by {extent}"
    )]
    #[non_exhaustive]
    OutOfRange {
        /// The axis.
        axis: usize,
        /// The range's first index.
        start: usize,
        /// The index after its last.
        end: usize,
        /// The axis's extent.
        extent: usize,
    },

    /// The shapes do not match for a broadcast.
    #[error(
        "the shape {shape:?} cannot be broadcast to {to:?}; axes are matched from the last, and each must have the new \
         extent or 1, so use `insert_axis` to line them up"
    )]
    #[non_exhaustive]
    Broadcast {
        /// The tensor's shape.
        shape: Vec<usize>,
        /// The shape that was asked for.
        to: Vec<usize>,
    },
}

/// Why a launch refuses a tensor or a list.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ArgumentError {
    /// A tensor has an element beyond the end of its buffer.
    #[error(
        "has {layout}, and so needs a buffer of {needed} elements, but has one of {len}; correct those, which count \
         elements and not bytes"
    )]
    #[non_exhaustive]
    OutsideBuffer {
        /// Its shape, strides and start, in words.
        layout: String,
        /// The shortest buffer that would hold it.
        needed: u64,
        /// The length of its buffer.
        len: u64,
    },

    /// Two coordinates of an output may be one element.
    #[error(
        "is written, and with {layout} two of its elements may be the same; each stride must exceed all that the smaller \
         ones span, so only an input can be broadcast"
    )]
    #[non_exhaustive]
    Overlap {
        /// Its shape, strides and start, in words.
        layout: String,
    },

    /// A tensor has more axes than the kernel's parameter.
    #[error("has {layout}, but the kernel takes {rank} axes; make the view with fewer, or give the parameter more")]
    #[non_exhaustive]
    Rank {
        /// Its shape, strides and start, in words.
        layout: String,
        /// The parameter's number of axes.
        rank: usize,
    },

    /// The elements of an output's chunks are not neighbours.
    #[error("has {layout}, but `Chunks` needs a last stride of 1; permute its axes, or use the partition `PerThread`")]
    #[non_exhaustive]
    ChunksApart {
        /// Its shape, strides and start, in words.
        layout: String,
    },

    /// It has more elements than a kernel can count.
    #[error("has more elements than an address space holds; check {layout}")]
    #[non_exhaustive]
    TooLarge {
        /// What makes it so large, in words.
        layout: String,
    },

    /// A tensor, with its box and its settings, breaks a rule of tensor maps.
    #[error("has {layout}, and cannot have this tensor map: {problem}")]
    #[non_exhaustive]
    TensorMap {
        /// Its shape, strides and start, in words.
        layout: String,
        /// The rule.
        problem: TensorMapError,
    },

    /// A list has more buffers than the kernel's parameter has room for.
    #[error(
        "has {count} buffers, and room for {capacity}; launch once for each of `.chunks({capacity})`, or raise the `N` in \
         the parameter's type"
    )]
    #[non_exhaustive]
    TooManyBuffers {
        /// How many were given.
        count: usize,
        /// The parameter's `N`.
        capacity: usize,
    },

    /// The two buffers for an `ad::Active` differ in length.
    #[error("has {values} values, and a gradient of {gradient} elements; give the gradient the length of the values")]
    #[non_exhaustive]
    GradientLength {
        /// The number of values.
        values: usize,
        /// The gradient's length.
        gradient: usize,
    },
}

impl From<ShapeError> for super::Error {
    fn from(problem: ShapeError) -> Self {
        Self::Shape(problem)
    }
}
