//! Functions in which the threads of a block exchange values. Each thread has one variable.

use warpsmith_device::ad::Scalar;
use warpsmith_device::math::*;
use warpsmith_device::op::{Max, Product, Sum};
use warpsmith_device::vector::F32x4;
use warpsmith_device::warp::Lanes;
use warpsmith_device::{DeviceCopy, Disjoint, ad, block, instantiate, kernel, shared, thread, warp};

/// One of the functions, for a block of `BLOCK` threads.
pub trait Exchange<T, const BLOCK: u32>: 'static {
    /// Whether the threads from the kernel's `n` on return at once.
    const IS_PARTIAL: bool;

    /// This thread's value.
    fn plain(x: &T) -> T;
}

macro_rules! kernels {
    ($($(#[$doc:meta])* fn $name:ident($x:ident, $other:ident, $n:ident) $body:block)*) => {$(
        $(#[$doc])*
        #[kernel(block = BLOCK, instances())]
        pub fn $name<T: Scalar + DeviceCopy, const BLOCK: u32, F: Exchange<T, BLOCK>>(x: &[T], other: &[T], $n: u32, mut out: Disjoint<T>) {
            let t = thread::thread_idx().x;
            if !F::IS_PARTIAL || t < $n {
                let ($x, $other) = (x[t as usize], other[t as usize]);
                let result = $body;
                out.own().into_iter().for_each(|(_, out)| *out = result);
            }
        }
    )*};
}

kernels! {
    /// The value alone.
    fn value(x, _unused, n) { F::plain(&x) }
    /// The derivative along a direction.
    fn tangent(x, direction, n) { ad::jvp(F::plain, x, direction).1 }
    /// The mean of two rounds. The second finds what the first has left in shared memory.
    fn gradient(x, weight, n) { (0..n.min(2)).fold(T::zero(), |sum, _| sum + ad::vjp(F::plain, x, weight).1) / T::from_f64(2.0) }
}

/// Makes a type of each function, and the kernels for it.
macro_rules! functions {
    ($(#[block = $block:literal, partial = $is_partial:literal] fn $name:ident($x:ident: $type:ty, $t:pat_param) $body:block)*) => {
        $(
            #[allow(missing_docs, non_camel_case_types)]
            pub struct $name;

            impl Exchange<$type, $block> for $name {
                const IS_PARTIAL: bool = $is_partial;

                #[inline]
                fn plain(&$x: &$type) -> $type {
                    let $t = thread::thread_idx().x as usize;
                    $body
                }
            }

            instantiate!(value::<$type, $block, $name>);
            instantiate!(tangent::<$type, $block, $name>);
            #[cfg(feature = "reverse")]
            instantiate!(gradient::<$type, $block, $name>);
        )*

        /// Calls a macro with the names of the functions.
        #[macro_export]
        macro_rules! each_exchange {
            ($then:ident) => { $then!($($name)*); };
        }
    };
}

functions! {
    #[block = 32, partial = false]
    fn shuffles(x: f32, _) { warp::shuffle_xor(x, 5) * x + warp::shuffle_up(x * x, 3) + warp::shuffle_down(x.sin(), 7) * warp::shuffle(x, 4) }
    #[block = 32, partial = false]
    fn shuffles_by_lane(x: f64, t) { warp::shuffle(x, (t * t) as u32) * x + warp::shuffle_down(x * x, t as u32 % 3) }
    #[block = 40, partial = true]
    fn segments(x: f64, _) {
        let eight = warp::segments::<8>();
        eight.shuffle_up(x, 2) * eight.shuffle_down(x, 3) + eight.shuffle_xor(x, 9) * eight.shuffle((x, 1_u8), 6).0
    }
    #[block = 32, partial = false]
    fn groups(x: f32, t) { Lanes::new(0x1111_1111 << (t % 4)).shuffle_xor(x, 4) * x }
    #[block = 64, partial = false]
    fn warp_reductions(x: f32, _) { x / warp::reduce(x, Sum) + warp::reduce(0.5 + 0.7 * x, Product) + warp::inclusive_scan(x * x, Sum) }
    #[block = 48, partial = true]
    fn partial_warps(x: f64, _) { x * warp::reduce(x, Sum) + warp::exclusive_scan(x, 1.0, Product) }
    #[block = 64, partial = false]
    fn softmax(x: f64, _) {
        let power = (x - block::reduce(x, Max)).exp();
        power / block::reduce(power, Sum)
    }
    #[block = 64, partial = false]
    fn block_scans(x: f32, _) {
        let (sum, squares) = block::reduce((x, f64::from(x * x)), (Sum, Sum));
        block::inclusive_scan(x, Sum) / sum + squares as f32 / 64.0
    }
    #[block = 96, partial = true]
    fn partial_blocks(x: f64, _) { x * block::reduce(x * x, Sum) }
    #[block = 64, partial = false]
    fn stencil(x: f32, t) {
        let (tile, mut value) = (shared!([f32; 66]), x);
        if t < 2 {
            tile[65 * t].set(0.25);
        }
        for _ in 0..3 {
            tile[t + 1].set(value);
            thread::sync_block();
            value = tile[t].get() * tile[t + 2].get() + 0.5 * value;
            thread::sync_block();
        }
        value
    }
    #[block = 64, partial = false]
    fn steps_until_a_time(x: f32, t) {
        let (tile, mut value, mut time) = (shared!([f32; 64]), x, thread::block_idx().x as f32);
        while time < 1.0 {
            tile[t].set(value);
            thread::sync_block();
            (value, time) = (0.5 * value + x * tile[(t + 1) % 64].get(), time + 0.3 * time.exp());
            thread::sync_block();
        }
        value
    }
    #[block = 32, partial = false]
    fn shared_vectors(x: f32, t) {
        let tile = shared!([F32x4; 32]);
        tile[t].set(F32x4::new([x, x * x, 1.0, x.cos()]));
        warp::sync();
        let [a, b, c, d] = *tile[(t + 5) % 32].get();
        let other = tile[31 - t][t % 4].get();
        warp::sync();
        a * b + c * d + other
    }
    #[block = 64, partial = false]
    fn shared_sums(x: f64, t) {
        let bins = shared!([f64; 4]);
        if t < 4 {
            bins[t].set(x);
        }
        thread::sync_block();
        bins[t % 3].fetch_add(x * x);
        thread::sync_block();
        let result = bins[t % 4].get() * x;
        thread::sync_block();
        result
    }
}
