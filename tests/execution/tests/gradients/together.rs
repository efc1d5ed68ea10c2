//! Derivatives that pass between threads, against finite differences of the kernel that takes none.

use execution_kernels::gradients::together::*;
use warpsmith::{DeviceCopy, Grid, Handle};
use warpsmith_device::Disjoint;
use warpsmith_device::ad::{self, Scalar};

use crate::{MODULES, has_reverse, numbers};

type Kernel<T> = fn() -> Handle<(&'static [T], &'static [T], u32, Disjoint<'static, T>)>;

fn dot<T: Into<f64> + Copy>(a: &[T], b: &[T]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| a.into() * b.into()).sum()
}

fn compare<T: Scalar + DeviceCopy + Into<f64>, const BLOCK: u32, F: Exchange<T, BLOCK>>() {
    let [plain, forwards, reverse]: [Kernel<T>; 3] =
        [value::<T, BLOCK, F>, tangent::<T, BLOCK, F>, gradient::<T, BLOCK, F>];
    let block = BLOCK as usize;
    let [mut x, weights] = [1, 2].map(|seed| Vec::from_iter(numbers(seed).take(block).map(T::from_f64)));
    let run = |build: usize, kernel, x: &[T], other: &[T]| {
        let (module, device) = (&MODULES[build], MODULES[build].device());
        let [x, other, mut out] = [x, other, &vec![T::default(); block]].map(|it| device.upload(it).unwrap());
        module.launch(kernel, Grid::new(1, BLOCK), (&x, &other, BLOCK - 5, &mut out)).unwrap();
        out.download().unwrap()
    };
    let axis = |axis| Vec::from_iter((0..block).map(|index| T::from_f64(f64::from(index == axis))));
    let by_axes =
        |build| (0..block).map(|it| T::from_f64(dot(&run(build, forwards, &x, &axis(it)), &weights))).collect();
    let mut gradients: Vec<Vec<T>> = vec![by_axes(0), by_axes(1)];
    gradients.extend((0..2).filter(|_| has_reverse()).map(|build| run(build, reverse, &x, &weights)));

    ad::check_slice(|x| dot(&run(0, plain, x, x), &weights), &mut x, &gradients[0]).unwrap();
    let largest = gradients[0].iter().map(|&it| it.into().abs()).fold(0.0, f64::max);
    for (which, gradient) in gradients.iter().enumerate() {
        for (thread, (&found, &expected)) in gradient.iter().zip(&gradients[0]).enumerate() {
            let error = (found.into() - expected.into()).abs();
            assert!(error <= 1e-5 * largest, "gradient {which} has {found:?} for {expected:?} in thread {thread}");
        }
    }
}

macro_rules! tests {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            compare::<_, _, $name>();
        }
    )*};
}
execution_kernels::each_exchange!(tests);
