//! Instances of `warpsmith-algorithms` for types and operations that it does not know.

use warpsmith_algorithms::kernels;
use warpsmith_device::{DeviceCopy, Pod, Zeroable, closure, instantiate};

/// A map `x -> x * a + b`, as `[a, b]`. Applying one after another is associative, and not commutative.
pub type Affine = [u32; 2];
/// A matrix of 3 by 3, so large that a thread holds only one.
pub type Matrix = [u32; 9];

/// Its size divides no wide access.
#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(C)]
pub struct Particle {
    /// Where it is.
    pub cell: u32,
    /// The key of a sort.
    pub depth: f32,
    /// What tells it from the others.
    pub id: u32,
}

// SAFETY: it is three numbers without padding.
unsafe impl Zeroable for Particle {}
// SAFETY: as above.
unsafe impl Pod for Particle {}

/// The first map, and then the second.
pub fn compose([a, b]: Affine, [c, d]: Affine) -> Affine {
    [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
}

/// The product of two matrices.
pub fn multiply(a: Matrix, b: Matrix) -> Matrix {
    core::array::from_fn(|at| {
        (0..3).fold(0_u32, |sum, k| sum.wrapping_add(a[at / 3 * 3 + k].wrapping_mul(b[k * 3 + at % 3])))
    })
}

closure!(pub Compose |a: Affine, b: Affine| -> Affine { compose(a, b) });
closure!(pub Multiply |a: Matrix, b: Matrix| -> Matrix { multiply(a, b) });
closure!(pub AddModulo { modulus: u16 } |a: [u8; 3], b: [u8; 3]| -> [u8; 3] {
    [0, 1, 2].map(|at| ((u16::from(a[at]) + u16::from(b[at])) % modulus) as u8)
});
// No cell is 0, so this panics if it is shown anything but a particle.
closure!(pub IsInUse { cells: &[bool] } |it: Particle| -> bool { cells[it.cell as usize - 1] });
closure!(pub Follows |a: Particle, b: Particle| -> bool {
    assert!(b.id == a.id + 1, "they are neighbours");
    b.cell == a.cell + 1
});
closure!(pub CellOf |it: Particle| -> u32 { it.cell });
closure!(pub BinOf { bins: &[u32] } |it: Particle| -> u32 { bins[it.cell as usize] });
closure!(pub DepthOf |it: Particle| -> f32 { it.depth });

instantiate!(kernels::reduce::<Affine, Compose>);
instantiate!(kernels::segmented_reduce::<Affine, Compose>);
instantiate!(kernels::scan::<Affine, Compose>);
instantiate!(kernels::scan::<Matrix, Multiply>);
instantiate!(kernels::scan::<[u8; 3], AddModulo>);
instantiate!(kernels::select_if::<Particle, IsInUse>);
instantiate!(kernels::unique_by::<Particle, Follows>);
instantiate!(kernels::histogram_by::<Particle, BinOf>);
instantiate!(kernels::sort_by_key::<Particle, DepthOf>);
