//! What the cases share: sizes, grids and data. Their sizes are `usize`, as the kernels' are.

use warpsmith::{Buffer, Device, DeviceCopy, Grid};

use crate::twins::{self, Case, Element, Expected, Prepared, Random, Result, Tolerance};

/// For a kernel that has a thread for each element.
pub const LENGTHS: &[[u32; 1]] = &[[3], [256], [1003]];

/// For a kernel that has a thread for each pixel.
pub const IMAGES: &[[u32; 2]] = &[[1, 1], [64, 16], [45, 19]];

/// Vertices, and the mean number of edges of one.
pub const GRAPHS: &[[u32; 2]] = &[[9, 2], [256, 8], [301, 5]];

/// For a few operations in `f32` on numbers near 1.
pub const CLOSE: Tolerance = Tolerance { absolute: 1e-5, relative: 1e-5 };

pub fn case<const N: usize>(
    name: &'static str,
    dimensions: [&'static str; N],
    test_sizes: &[[u32; N]],
    prepare: fn(&Device, [usize; N]) -> Prepared,
) -> Case {
    Case::new(name, dimensions, test_sizes, move |device, size| prepare(device, size.map(|it| it as usize)))
}

/// The product of some sizes, if the C++ can count that far.
pub fn count<const N: usize>(factors: [usize; N]) -> Result<usize> {
    let product = factors.into_iter().try_fold(1, usize::checked_mul).filter(|&product| product < 1 << 31);
    Ok(product.ok_or("this size needs a count of 2^31 or more; choose a smaller one")?)
}

pub fn cover(threads: usize) -> Grid {
    twins::cover(threads as u32)
}

/// At least so many threads across and down, in blocks of 16 x 16.
pub fn cover_2d(width: usize, height: usize) -> Grid {
    Grid::new((width.div_ceil(16) as u32, height.div_ceil(16) as u32), (16, 16))
}

pub fn unwritten<T: Element>(len: usize) -> Vec<T> {
    vec![T::UNWRITTEN; len]
}

pub fn each<N: Into<f64>>(numbers: usize, number: impl Fn(usize) -> N + 'static) -> Expected {
    Expected::each(numbers as u32, number)
}

/// The place that is `reach` before `at`, or else the nearest in `0..len`.
pub fn clamped(at: usize, reach: usize, len: usize) -> usize {
    (at as isize - reach as isize).clamp(0, len as isize - 1) as usize
}

/// Makes inputs, each for the CPU and on the device.
pub struct Inputs<'a> {
    device: &'a Device,
    pub random: Random,
}

/// The same elements on the host and on the device.
pub type Input<T> = (Vec<T>, Buffer<T>);

impl<'a> Inputs<'a> {
    pub fn new(device: &'a Device) -> Self {
        Self { device, random: Random::new() }
    }

    pub fn of<T: DeviceCopy>(&self, elements: Vec<T>) -> Result<Input<T>> {
        let buffer = self.device.upload(&elements)?;
        Ok((elements, buffer))
    }

    pub fn host<T>(&mut self, len: usize, one: impl FnMut(&mut Random) -> T) -> Vec<T> {
        self.random.many(len as u32, one)
    }

    pub fn many<T: DeviceCopy>(&mut self, len: usize, one: impl FnMut(&mut Random) -> T) -> Result<Input<T>> {
        let elements = self.host(len, one);
        self.of(elements)
    }

    /// The `runs + 1` ends of runs that are from 0 to twice `mean` long.
    pub fn offsets(&mut self, runs: usize, mean: usize) -> Result<Input<u32>> {
        let mut offsets = vec![0];
        for run in 0..runs {
            offsets.push(offsets[run] + self.random.below(2 * mean as u32 + 1));
        }
        self.of(offsets)
    }

    /// A graph, with its offsets and its edges on the device. A vertex has edges to some of those that follow it.
    pub fn graph(&mut self, vertices: usize, degree: usize) -> Result<(Graph, Buffer<u32>, Buffer<u32>)> {
        let (mut offsets, mut edges) = (vec![0], Vec::new());
        for vertex in 0..vertices {
            let len = self.random.below(2 * degree as u32 + 1);
            let near = |random: &mut Random| (vertex as u32 + 1 + random.below(8 * degree as u32)) % vertices as u32;
            let mut row = self.random.many(len, near);
            row.sort_unstable();
            row.dedup();
            edges.extend(row);
            offsets.push(edges.len() as u32);
        }
        let on_device = (self.device.upload(&offsets)?, self.device.upload(&edges)?);
        Ok((Graph { offsets, edges }, on_device.0, on_device.1))
    }
}

/// In compressed rows, each sorted and without repeats.
pub struct Graph {
    offsets: Vec<u32>,
    edges: Vec<u32>,
}

impl Graph {
    pub fn neighbours(&self, vertex: usize) -> impl Iterator<Item = usize> {
        self.edges[self.offsets[vertex] as usize..self.offsets[vertex + 1] as usize].iter().map(|&it| it as usize)
    }
}
