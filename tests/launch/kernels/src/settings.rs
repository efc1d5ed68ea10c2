use warpsmith_device::{Disjoint, kernel, reflect, thread};

#[kernel]
pub fn reflected(mut out: Disjoint<[i32; 5]>) {
    if let Some((_, out)) = out.own() {
        *out = [
            reflect!("__CUDA_ARCH"),
            reflect!("__CUDA_FTZ"),
            reflect!("__CUDA_PREC_SQRT"),
            reflect!("ANSWER"),
            reflect!("NO_SUCH_KEY"),
        ];
    }
}

#[kernel]
pub fn square_minus(a: f32, b: f32, mut out: Disjoint<f32>) {
    if let Some((_, out)) = out.own() {
        *out = a * a - b;
    }
}

/// Each first number becomes its remainder by the second.
#[kernel]
pub fn remainders(mut singles: Disjoint<[f32; 2]>, mut doubles: Disjoint<[f64; 2]>) {
    singles.own().into_iter().for_each(|(_, [x, y])| *x %= *y);
    doubles.own().into_iter().for_each(|(_, [x, y])| *x %= *y);
}

/// Thread and block indices, then block and grid sizes, at the thread's place in the grid.
///
/// # Safety
/// `out` has an element for each thread.
#[kernel]
pub unsafe fn indices(out: *mut [[u32; 3]; 4]) {
    let all = [thread::thread_idx(), thread::block_idx(), thread::block_dim(), thread::grid_dim()];
    let flat = |index: thread::Dim3, size: thread::Dim3| (index.z * size.y + index.y) * size.x + index.x;
    let place = flat(all[1], all[3]) * all[2].x * all[2].y * all[2].z + flat(all[0], all[2]);
    // SAFETY: the caller's promise, and no two threads have the same place.
    unsafe { *out.add(place as usize) = all.map(|it| [it.x, it.y, it.z]) };
}

/// Each first number becomes its remainder by a tenth of the second, which is known to be positive.
#[kernel]
pub fn remainders_by_tenths(mut pairs: Disjoint<[f32; 2]>) {
    pairs.own().into_iter().for_each(|(_, [x, y])| *x %= *y as u32 as f32 * 0.1);
}
