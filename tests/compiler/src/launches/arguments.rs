//! Draws the grid and the arguments of a launch. Most are as a user would pass them, and each has a chance to be odd.

use std::fmt;

use fastrand::Rng;
use warpsmith::Grid;

use super::kernel::Kernel;
use super::parameters::{Access, Fill, INDEX_LIMIT, Length, Role, Scalar, Slice, pick};
use super::shapes::Shape;

/// The fewest threads for which a wide variant starts.
const WIDE: usize = 1 << 14;

#[derive(Clone)]
pub struct Launch {
    pub blocks: (u32, u32),
    pub block: (u32, u32),
    /// The scalars, which the host program casts to their types.
    pub numbers: Vec<i64>,
    pub views: Vec<View>,
}

#[derive(Clone)]
pub struct View {
    /// How many bytes of its buffer come before it, or `None` for a slice that is left out. It ends with the buffer.
    pub start: Option<usize>,
    pub len: usize,
    /// The place and the value of an index that is unlike the others.
    outlier: Option<(usize, i64)>,
}

/// The elements of a slice that is yet to be measured, and the most of any slice.
pub fn longest(kernel: &Kernel) -> usize {
    match kernel.shape {
        _ if !kernel.is_elementwise => 30_000,
        Shape::Chunks(size) => 5 * WIDE * size,
        _ => 5 * WIDE,
    }
}

fn odd_number(random: &mut Rng) -> i64 {
    let near =
        pick(random, &[0, 0, 0, 0, 1 << 8, 1 << 16, 1 << 30, 1 << 31, 1 << 31, -1 << 31, 1 << 32, 1 << 32, i64::MIN]);
    near.wrapping_add(pick(random, &[-2, -1, -1, 0, 0, 0, 1, 1, 3]))
}

fn usual_number(random: &mut Rng, scalar: &Scalar, len: i64) -> i64 {
    match scalar.role {
        Role::Width => pick(random, &[1, 2, 5, 8, 16, 17, 31, 32, 33, 40, 64, 70, 150]),
        Role::Size => pick(random, &[1, 2, 3, 4, 4, 5, 7, 8, 9, 12, 13, 17]),
        Role::Divisor => pick(random, &[1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 13, 16, 31, 32, 127, 641]),
        Role::Offset if scalar.ty.starts_with('i') && random.u8(..4) == 0 => random.i64(-3..0),
        Role::Offset => random.i64(0..5),
        Role::Count => len + pick(random, &[0, 0, 0, 0, 0, 1, 9, -1, -5, -len / 2]),
        Role::Victim if random.u8(..4) == 0 => pick(&mut random.fork(), &[0, len - 1, random.i64(0..=len)]),
        Role::Victim => len + random.i64(0..3),
        Role::Flag => random.i64(0..2),
    }
}

impl Launch {
    /// The slices that are to be [fitted](Self::fit) are long.
    pub fn draw(kernel: &Kernel, random: &mut Rng) -> Self {
        let shape = kernel.shape;
        let width = if shape.has_width() { usual_number(random, &kernel.scalars[0], 0) as usize } else { 1 };
        let len = match shape {
            _ if kernel.is_elementwise && random.u8(..8) > 0 => {
                let size = if let Shape::Chunks(size) = shape { size } else { 1 };
                (WIDE + pick(random, &[0, 1, 3, 7, 15, 16, 17, 64, 255, 333])) * size + random.usize(..size)
            }
            _ if shape.has_width() => width * random.usize(1..7) - pick(random, &[0, 0, 0, 1, width / 2]),
            Shape::Reduction => random.usize(1..6),
            _ => pick(random, &[1, 2, 13, 31, 32, 33, 64, 65, 100, 129, 257, 300]),
        };
        let mut numbers = Vec::from_iter(kernel.scalars.iter().map(|it| usual_number(random, it, len as i64)));
        if shape.has_width() {
            numbers[0] = width as i64;
        }
        for _ in 0..if numbers.is_empty() { 0 } else { pick(random, &[0, 0, 0, 0, 1, 1, 2]) } {
            let index = random.usize(..numbers.len());
            numbers[index] = odd_number(random);
        }

        let block = kernel.block.unwrap_or_else(|| shape.block(random));
        let (x, y) = shape.blocks(len, width, block);
        let mut vary = |blocks: u32| {
            pick(random, &[blocks, blocks, blocks, blocks + 1, blocks + 3, blocks.saturating_sub(1)]).max(1)
        };
        let blocks = match shape {
            Shape::PerThread2d => (vary(x), vary(y)),
            Shape::GridStride => (vary(x / 3), 1),
            _ => (vary(x), 1),
        };

        let are_aligned = random.u8(..4) > 0;
        let view = |(index, slice): (usize, &Slice)| {
            let len = match slice.length {
                _ if index == 0 => len,
                Length::Measured => longest(kernel),
                Length::Free => pick(random, &[0, 1, 2, 5, 8, 9, 16, 23, 37]),
                Length::Output { times, is_required } => {
                    let exact = len.saturating_mul(times.map_or(1, |scalar| numbers[scalar] as usize));
                    let more = if is_required { 0 } else { pick(random, &[0, 0, 0, 0, 0, 1, 40, -1]) };
                    exact.saturating_add_signed(more).min(longest(kernel))
                }
            };
            let start = if are_aligned { pick(random, &[0, 0, 16]) } else { random.usize(..5) * slice.element.align };
            View {
                start: (slice.access != Access::Optional || random.u8(..3) > 0).then_some(start),
                len,
                outlier: None,
            }
        };
        let views = kernel.slices.iter().enumerate().map(view).collect();
        Self { blocks, block, numbers, views }
    }

    /// Cuts the long slices to about what the kernel needs of them, if that is known.
    pub fn fit(&mut self, kernel: &Kernel, random: &mut Rng, needs: Option<&[u64]>) {
        let (victim, are_exact) = (random.usize(..3 * self.views.len() + 2), random.bool());
        for (index, (view, slice)) in self.views.iter_mut().zip(&kernel.slices).enumerate() {
            if slice.length != Length::Measured {
                continue;
            }
            let need = needs.map_or_else(|| pick(random, &[0, 40, view.len, view.len]), |needs| needs[index] as usize);
            let is_loaded_index = matches!(slice.element.fill, Fill::Indices | Fill::Ascending);
            let len = if index == victim && is_loaded_index && need > 0 && random.bool() {
                let value = if random.bool() { odd_number(random) } else { INDEX_LIMIT as i64 };
                view.outlier = Some((random.usize(..need), value));
                need
            } else if index == victim {
                need.saturating_sub(pick(random, &[1, 1, 1, 2, 5, need / 2, need]))
            } else if are_exact {
                need
            } else {
                need + pick(random, &[0, 1, 7, need, 2000, view.len])
            };
            view.len = view.len.min(len);
        }
    }

    pub fn grid(&self) -> Grid {
        Grid::new(self.blocks, self.block)
    }
}

impl View {
    /// Its whole buffer, with the first of these elements of `size` bytes.
    pub fn bytes(&self, contents: &[u8], size: usize) -> Vec<u8> {
        let start = self.start.unwrap_or(0);
        let mut bytes = vec![0xa5; start];
        bytes.extend_from_slice(&contents[..self.len * size]);
        if let Some((place, value)) = self.outlier {
            bytes[start + place * size..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        }
        bytes
    }
}

impl fmt::Display for Launch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Grid::new({:?}, {:?})", self.blocks, self.block)?;
        self.numbers.iter().enumerate().try_for_each(|(index, number)| write!(f, ", p{index} = {number}"))?;
        for (index, View { start, len, outlier }) in self.views.iter().enumerate() {
            match start {
                None => write!(f, ", s{index} = None")?,
                Some(0) => write!(f, ", s{index} has {len}")?,
                Some(start) => write!(f, ", s{index} has {len} from byte {start}")?,
            }
            outlier.iter().try_for_each(|(place, value)| write!(f, " with [{place}] = {value}"))?;
        }
        Ok(())
    }
}
