use natural_kernels::hashing::{self as kernels, EMPTY, mix};
use warpsmith::Device;

use super::inputs::{Inputs, LENGTHS, case, count, cover, each, unwritten};
use crate::twins::launch::launch;
use crate::twins::{Case, Prepared, Random, Tolerance, problem};

pub fn cases() -> Vec<Case> {
    let sizes = [[3, 2], [256, 8], [301, 5]];
    vec![
        case("fnv_strings", ["strings", "bytes of one"], &sizes, fnv_strings),
        case("bloom_insert", ["keys", "probes"], &sizes, bloom_insert),
        case("join_sum", ["rows"], LENGTHS, join_sum),
    ]
}

fn fnv_strings(device: &Device, [n, len]: [usize; 2]) -> Prepared {
    let mut inputs = Inputs::new(device);
    let (ends, offsets) = inputs.offsets(n, len)?;
    let (bytes, text) = inputs.many(ends[n] as usize, |random| random.word() as u8)?;
    let launch = launch!(kernels::fnv_strings, cover(n), |out| (&text, &offsets, out) + [n]);
    let step = move |hash: u32, at: u32| (hash ^ u32::from(bytes[at as usize])).wrapping_mul(16_777_619);
    let right = each(n, move |i| (ends[i]..ends[i + 1]).fold(2_166_136_261, &step));
    problem(device, unwritten::<u32>(n), Tolerance::EXACT, launch, right)
}

/// The filter has ten bits for each key.
fn bloom_insert(device: &Device, [n, probes]: [usize; 2]) -> Prepared {
    let (bits, (words, keys)) = (count([n, 10])?, Inputs::new(device).many(n, Random::word)?);
    let launch = launch!(kernels::bloom_insert, cover(n), |out| (&keys, bits, probes, out) + [n]);
    let mut filter = vec![0_u32; bits.div_ceil(32)];
    let initial = filter.clone();
    for (key, probe) in words.into_iter().flat_map(|key| (0..probes as u32).map(move |probe| (key, probe))) {
        let bit = mix(key).wrapping_add(probe.wrapping_mul(mix(!key) | 1)) as usize % bits;
        filter[bit / 32] |= 1 << (bit % 32);
    }
    problem(device, initial, Tolerance::EXACT, launch, each(filter.len(), move |i| filter[i]))
}

/// The table is about half full, and has three quarters of the keys.
fn join_sum(device: &Device, [n]: [usize; 1]) -> Prepared {
    let (mut inputs, known) = (Inputs::new(device), n.div_ceil(4));
    let slots = 2 * known + 1;
    let (mut held, mut homes) = (vec![EMPTY; slots], Vec::new());
    for key in 0..known as u32 {
        let free = (mix(key) as usize..).map(|slot| slot % slots).find(|&slot| held[slot] == EMPTY);
        homes.push(free.ok_or("the table is full")?);
        held[homes[key as usize]] = key;
    }
    let (ids, keys) = inputs.many(n, |random| random.below((known + known / 3) as u32))?;
    let ((values, amounts), (_, table)) = (inputs.many(n, |random| 1 + random.below(1000))?, inputs.of(held)?);
    let launch = launch!(kernels::join_sum, cover(n), |out| (&keys, &amounts, &table, out) + [n, slots]);
    let mut totals = vec![0; slots];
    for (id, value) in ids.into_iter().zip(values).filter(|&(id, _)| (id as usize) < known) {
        totals[homes[id as usize]] += value;
    }
    problem(device, vec![0_u32; slots], Tolerance::EXACT, launch, each(slots, move |i| totals[i]))
}
