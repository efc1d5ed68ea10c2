//! The right results, from the CPU.

use std::cmp::Ordering;

use warpsmith::{Buffer, DeviceCopy, Pod, Result};

use super::inputs::Inputs;

/// The bytes of a call's two results, of which the second may be empty.
pub type Results = [Vec<u8>; 2];

fn download<T: DeviceCopy + Pod>(bytes: &Buffer<u8>) -> Result<Vec<T>> {
    bytes.cast()?.download()
}

fn two(first: &[impl Pod], second: &[impl Pod]) -> Result<Results> {
    Ok([bytemuck::cast_slice(first).to_vec(), bytemuck::cast_slice(second).to_vec()])
}

fn one(first: &[impl Pod]) -> Result<Results> {
    two(first, &[0_u8; 0])
}

pub fn reduce<T: DeviceCopy + Pod>(inputs: &Inputs, combine: fn(T, T) -> T) -> Result<Results> {
    one(download(&inputs.values)?.into_iter().reduce(combine).as_slice())
}

/// The first value that no other beats, and its index.
pub fn best<T: DeviceCopy + Pod>(inputs: &Inputs, beats: fn(&T, &T) -> bool) -> Result<Results> {
    let values = download(&inputs.values)?;
    let index =
        (1..values.len()).fold(0, |best, index| if beats(&values[index], &values[best]) { index } else { best });
    two(&[values[index]], &[index as u32])
}

pub fn segments<T: DeviceCopy + Pod>(inputs: &Inputs, combine: fn(T, T) -> T) -> Result<Results> {
    let values = download(&inputs.values)?;
    let reduce = |ends: &[u32]| values[ends[0] as usize..ends[1] as usize].iter().copied().reduce(combine);
    one(&Vec::from_iter(inputs.offsets.download()?.windows(2).filter_map(reduce)))
}

/// An exclusive scan has a `first` value.
pub fn scan<T: DeviceCopy + Pod>(inputs: &Inputs, first: Option<T>, combine: fn(T, T) -> T) -> Result<Results> {
    let mut values = Vec::from_iter(first.into_iter().chain(download(&inputs.values)?).take(inputs.len));
    (1..values.len()).for_each(|index| values[index] = combine(values[index - 1], values[index]));
    one(&values)
}

pub fn sort<T: DeviceCopy + Pod>(inputs: &Inputs, order: fn(&T, &T) -> Ordering) -> Result<Results> {
    let mut keys = download(&inputs.values)?;
    keys.sort_by(order);
    one(&keys)
}

pub fn sort_pairs<T: DeviceCopy + Pod + Ord>(inputs: &Inputs) -> Result<Results> {
    let mut pairs = Vec::from_iter(download::<T>(&inputs.values)?.into_iter().zip(download::<T>(&inputs.payloads)?));
    pairs.sort_by_key(|&(key, _)| key);
    let (keys, payloads): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    two(&keys, &payloads)
}

fn flagged(inputs: &Inputs, wanted: bool) -> Result<Vec<u32>> {
    let pairs = download(&inputs.values)?.into_iter().zip(inputs.flags.download()?);
    Ok(pairs.filter_map(|(value, flag)| (flag == wanted).then_some(value)).collect())
}

pub fn select(inputs: &Inputs) -> Result<Results> {
    one(&flagged(inputs, true)?)
}

pub fn partition(inputs: &Inputs) -> Result<Results> {
    two(&flagged(inputs, true)?, &flagged(inputs, false)?)
}

pub fn unique(inputs: &Inputs) -> Result<Results> {
    run_lengths(inputs).map(|[firsts, _]| [firsts, Vec::new()])
}

pub fn run_lengths(inputs: &Inputs) -> Result<Results> {
    let values = download::<u32>(&inputs.values)?;
    let (firsts, lengths): (Vec<_>, Vec<_>) = values.chunk_by(u32::eq).map(|run| (run[0], run.len() as u32)).unzip();
    two(&firsts, &lengths)
}

pub fn histogram<T: DeviceCopy + Pod>(inputs: &Inputs, bins: usize, bin: fn(T) -> usize) -> Result<Results> {
    let mut counts = vec![0_u32; bins];
    download(&inputs.values)?.into_iter().for_each(|sample| counts[bin(sample)] += 1);
    one(&counts)
}
