//! The kernels that a kernel crate instantiates for its own types and operations.
//!
//! Each takes the type of the elements and a [`closure!`](warpsmith_device::closure). The host then passes that crate's
//! module, and the closure's captures, to the call of the same name.
//!
//! ```
//! use warpsmith_algorithms::kernels;
//! use warpsmith_device::{closure, instantiate};
//!
//! closure!(pub Larger |a: u32, b: u32| -> u32 { a.max(b) });
//! instantiate!(kernels::scan::<u32, Larger>);
//! # fn main() {}
//! # fn f(algorithms: warpsmith_algorithms::Algorithms, module: warpsmith::Module, mut data: warpsmith::Buffer<u32>)
//! # -> warpsmith::Result<()> {
//!
//! // On the host: the running maximum.
//! algorithms.inclusive_scan(&module, &mut data, 0, Larger)?;
//! # Ok(()) }
//! ```

#[cfg(any(feature = "built-in", not(target_arch = "nvptx64")))]
pub(crate) mod built_in;
pub(crate) mod compact;
pub(crate) mod counts;
pub(crate) mod look_back;
pub(crate) mod prefixes;
pub(crate) mod shares;
pub(crate) mod tile;

use warpsmith_device::{Closure, DeviceCopy, Disjoint, Function, Pod, block, kernel, staging, unroll, warp};

use self::compact::{Runs, Selection};
use self::counts::Histogram;
use self::prefixes::Scan;
use self::shares::{Segments, Shares};
use self::tile::{THREADS, with_items};

/// What the algorithms can move: plain data, of at most 128 bytes for the kernels that hold a tile of it. A struct derives
/// `DeviceCopy` and bytemuck's `Pod`.
#[diagnostic::on_unimplemented(
    message = "the algorithms cannot move a `{Self}`",
    note = "use numbers, arrays of them, or a `#[repr(C)]` struct without padding that derives `DeviceCopy`, `Pod` and `Zeroable`",
    note = "for a key of several fields, pack them into one integer"
)]
pub trait Element: DeviceCopy + Pod {}

#[diagnostic::do_not_recommend]
impl<T: DeviceCopy + Pod> Element for T {}

/// For `reduce` and `reduce_into`. `F` combines two values.
#[kernel(instances(), block = 256, dims = 1)]
pub fn reduce<T: Element, F: Function<(T, T), Output = T>>(shares: Shares<T>, identity: T, operation: Closure<F>) {
    let (combine, mut result) = (|a, b| operation.call((a, b)), identity);
    with_items!(T, ITEMS => {
        let staging = staging!(T, THREADS, ITEMS);
        for tile in shares.own().1.chunks(THREADS * ITEMS) {
            let mut own = identity;
            for item in staging.load(tile, identity) {
                unroll!();
                own = combine(own, item);
            }
            result = combine(result, block::reduce(own, combine));
        }
    });
    shares.finish(result);
}

/// For `segmented_reduce`. `F` combines two values.
#[kernel(instances(), block = 256, dims = 1)]
pub fn segmented_reduce<T: Element, F: Function<(T, T), Output = T>>(
    segments: Segments<T>,
    identity: T,
    operation: Closure<F>,
) {
    /// The neighbours that a lane combines before the warp does.
    const RUN: usize = 4;
    let combine = |a, b| operation.call((a, b));
    let of_part = |_, part: &[T]| {
        let result = part.chunks(RUN * warp::SIZE as usize).fold(identity, |result, values| {
            let mut own = identity;
            for step in 0..RUN {
                unroll!();
                own = values.get(RUN * warp::lane_id() as usize + step).map_or(own, |&value| combine(own, value));
            }
            combine(result, warp::reduce(own, combine))
        });
        if warp::lane_id() == 0 { result } else { identity }
    };
    if let Some((segment, _, result)) = segments.reduce(of_part, combine) {
        segments.results.set(segment, result);
    }
}

/// For `inclusive_scan`, `exclusive_scan` and their `_into` forms. `F` combines two values.
#[kernel(instances(), block = 256, dims = 1)]
pub fn scan<T: Element, F: Function<(T, T), Output = T>>(scan: Scan<T>, identity: T, operation: Closure<F>) {
    scan.run(identity, |a, b| operation.call((a, b)));
}

/// For `select_if`, `partition_if` and their `_into` forms. `F` says whether to select a value.
#[kernel(instances(), block = 256, dims = 1)]
pub fn select_if<T: Element, F: Function<T, Output = bool>>(selection: Selection<T>, is_wanted: Closure<F>) {
    with_items!(T, ITEMS => selection.run(|_| |items: &[T; ITEMS]| tile::mask::<ITEMS>(|item| is_wanted.call(items[item]))));
}

/// For `unique_by`, `run_lengths_by` and their `_into` forms. `F` says whether a value and the next are in one run.
#[kernel(instances(), block = 256, dims = 1)]
pub fn unique_by<T: Element, F: Function<(T, T), Output = bool>>(runs: Runs<T>, is_same: Closure<F>) {
    runs.run::<false>(|a, b| is_same.call((a, b)));
}

/// For `histogram_by`. `F` gives a sample's bin.
#[kernel(instances(), block = 256, dims = 1)]
pub fn histogram_by<T: Element, F: Function<T, Output = u32>>(histogram: Histogram<T>, bin_of: Closure<F>) {
    histogram.run::<true>(|sample| bin_of.call(sample));
}

/// For `sort_by_key` and `sort_by_key_descending`. `F` gives a value's key, which is of a built-in type.
#[kernel(instances(), block = 256)]
pub fn sort_by_key<T: Element, F: Function<T, Output: Element>>(
    values: &[T],
    mut keys: Disjoint<F::Output>,
    key_of: Closure<F>,
) {
    if let Some((index, key)) = keys.own() {
        *key = key_of.call(values[index]);
    }
}
