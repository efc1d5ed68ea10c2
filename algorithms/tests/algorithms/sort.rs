//! Sorts against `std`'s stable one.

use std::cmp::Ordering;
use std::fmt::Debug;

use warpsmith_algorithms::Key;
use warpsmith_algorithms::kernels::Element;
use warpsmith_device::float::{Bf16, F16};

use crate::support::{Case, around, for_each_len};

type Order<K> = fn(&K, &K) -> Ordering;

fn tile<K, V>() -> usize {
    384 * match (size_of::<K>(), size_of::<V>()) {
        (..=4, 0) => 23,
        (4, 4) => 20,
        (1, 1) => 12,
        (1, _) | (8, 4) => 14,
        (..=4, ..=4) => 18,
        (..=8, ..=8) => 15,
        _ => 7,
    }
}

/// Keys of any bits, or a few with the bits of the padding, of zeros, and of NaN.
fn keys<K: Key>(case: &mut Case) -> Vec<K> {
    let mut special = [K::zeroed(); 6];
    for (key, (low, top)) in special.iter_mut().zip([(0, 0), (0, 0x80), (0xff, 0xff), (0xff, 0x7f), (1, 0x80), (1, 0)])
    {
        bytemuck::bytes_of_mut(key).fill(low);
        bytemuck::bytes_of_mut(key)[size_of::<K>() - 1] = top;
    }
    let (mut keys, ties) = (case.bits(), case.among(&special));
    let share = [0, 1, 2][case.random.usize(..3)];
    keys.iter_mut().zip(ties).filter(|_| case.random.u8(..2) < share).for_each(|(key, tie)| *key = tie);
    keys
}

fn check_keys<K: Key + Debug>(lens: impl IntoIterator<Item = usize>, order: Order<K>) {
    for_each_len::<K>(lens, |case| {
        let mut keys = keys::<K>(case);
        let mut placed = case.place(&keys);
        keys.sort_unstable_by(order);
        if case.random.bool() {
            case.algorithms.sort(placed.view_mut()).unwrap();
        } else {
            case.algorithms.sort_descending(placed.view_mut()).unwrap();
            keys.reverse();
        }
        placed.holds(&keys);
    });
}

fn check_pairs<K: Key + Debug, V: Element + Debug>(lens: impl IntoIterator<Item = usize>, order: Order<K>) {
    for_each_len::<(K, V)>(lens, |case| {
        let (keys, values) = (keys::<K>(case), case.bits::<V>());
        let (mut placed_keys, mut placed_values) = (case.place(&keys), case.place(&values));
        let mut pairs = Vec::from_iter(keys.into_iter().zip(values));
        if case.random.bool() {
            case.algorithms.sort_pairs(placed_keys.view_mut(), placed_values.view_mut()).unwrap();
            pairs.sort_by(|a, b| order(&a.0, &b.0));
        } else {
            case.algorithms.sort_pairs_descending(placed_keys.view_mut(), placed_values.view_mut()).unwrap();
            pairs.sort_by(|a, b| order(&b.0, &a.0));
        }
        let (keys, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        placed_keys.holds(&keys);
        placed_values.holds(&values);
    });
}

/// The order of `total_cmp`, for a float of 16 bits.
fn short<K: Key>(a: &K, b: &K) -> Ordering {
    let widened = |key: &K| f32::from_bits(u32::from(bytemuck::cast::<K, u16>(*key)) << 16);
    widened(a).total_cmp(&widened(b))
}

#[test]
fn keys_of_each_size_sort_at_the_edges_of_tiles() {
    let edges = |tile| around([1, 32, tile / 12, tile, 2 * tile]);
    check_keys::<u8>(edges(tile::<u8, ()>()), Ord::cmp);
    check_keys::<i16>(edges(tile::<i16, ()>()), Ord::cmp);
    check_keys::<f32>(edges(tile::<f32, ()>()), f32::total_cmp);
    check_keys::<i64>(around([1, tile::<i64, ()>()]), Ord::cmp);
    check_keys::<u128>(around([tile::<u128, ()>()]), Ord::cmp);
}

#[test]
fn each_type_of_key_has_its_own_order() {
    macro_rules! check {
        ($($type:ty),*: $order:expr) => { $(check_keys::<$type>([200, 201, 202], $order);)* };
    }
    check!(u16, u32, u64, usize, i8, i32, i128, isize: Ord::cmp);
    check!(f64: f64::total_cmp);
    check!(F16, Bf16: short);
}

#[test]
fn many_tiles_find_their_places_while_others_are_under_way() {
    check_keys::<u16>([9 * tile::<u16, ()>() + 77; 5], Ord::cmp);
}

#[test]
fn pairs_sort_stably_with_each_size_of_key_and_value() {
    macro_rules! check {
        ($($key:ty: $order:expr),*) => {$(
            check_pairs::<$key, u8>([tile::<$key, u8>() + 1], $order);
            check_pairs::<$key, F16>([tile::<$key, u16>() + 2], $order);
            check_pairs::<$key, f32>([tile::<$key, u32>() + 3], $order);
            check_pairs::<$key, i64>([tile::<$key, u64>() + 4], $order);
        )*};
    }
    check!(i8: Ord::cmp, Bf16: short, u32: Ord::cmp, f64: f64::total_cmp, i128: Ord::cmp);
    check_pairs::<f32, u32>(around([1, tile::<f32, u32>(), 2 * tile::<f32, u32>()]), f32::total_cmp);
}

#[test]
fn pairs_sort_at_the_edge_of_each_other_shape_of_tile() {
    macro_rules! check {
        ($(($key:ty, $value:ty)),*) => { $(check_pairs::<$key, $value>(around([tile::<$key, $value>()]), Ord::cmp);)* };
    }
    check!((i8, u8), (i8, f32), (i8, i64), (u32, u8), (u32, i64), (i128, u8));
}

#[test]
fn values_of_other_sizes_follow_their_keys() {
    let lens = [0, 1, 2, 1000, 1001];
    check_pairs::<u8, [u8; 3]>(lens, Ord::cmp);
    check_pairs::<u8, [u16; 2]>(lens, Ord::cmp);
    check_pairs::<i8, [u16; 5]>(lens, Ord::cmp);
    check_pairs::<i16, [f32; 3]>(lens, Ord::cmp);
    check_pairs::<u8, [u64; 3]>(lens, Ord::cmp);
    check_pairs::<u8, [u128; 10]>(lens, Ord::cmp);
}
