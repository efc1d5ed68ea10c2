//! Functions that one thread differentiates, against the same Rust on the host.

use execution_kernels::gradients::functions::*;
use warpsmith::{DeviceCopy, Grid, Handle};
use warpsmith_device::Disjoint;
use warpsmith_device::ad::{self, Scalar};

use crate::{MODULES, has_reverse, numbers};

const POINTS: usize = 45;

type Kernel<T> = fn() -> Handle<(&'static [[T; 4]], &'static [u32], Disjoint<'static, [T; 5]>)>;

fn compare<T: Scalar + DeviceCopy + Into<f64>>(plain: fn(&[T; 4], usize) -> T, kernel: Kernel<T>) {
    let mut random = numbers(1).map(T::from_f64);
    let mut x = Vec::from_iter((0..POINTS).map(|_| [(); 4].map(|()| random.next().unwrap())));
    x[0][0] = T::from_f64(0.5);
    let n = Vec::from_iter((0..POINTS as u32).map(|index| index % 9));
    for (build, module) in MODULES.iter().enumerate() {
        let (device, mut untold) = (module.device(), 0);
        let mut out = device.upload(&[[T::default(); 5]; POINTS]).unwrap();
        module
            .launch(kernel, Grid::cover(POINTS), (&device.upload(&x).unwrap(), &device.upload(&n).unwrap(), &mut out))
            .unwrap();
        for ((&x, &n), [a, b, c, d, value]) in x.iter().zip(&n).zip(out.download().unwrap()) {
            let (found, expected): (f64, f64) = (value.into(), plain(&x, n as usize).into());
            let place = format!("in build {build}, at {x:?} and {n}");
            assert!((found - expected).abs() <= 1e-3 * (1.0 + expected.abs()), "{found} is not {expected} {place}");
            match ad::check(|x| plain(x, n as usize), x, [a, b, c, d]) {
                Err(mismatch) if mismatch.is_inconclusive() => untold += 1,
                result => result.unwrap_or_else(|mismatch| panic!("{mismatch} {place}")),
            }
        }
        assert!(untold <= POINTS / 8, "finite differences cannot tell at {untold} points");
    }
}

macro_rules! tests {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            compare($name::plain, forwards::<_, $name>);
            if has_reverse() {
                compare($name::plain, reverse::<_, $name>);
            }
        }
    )*};
}
execution_kernels::each_function!(tests);

#[test]
fn rounding_to_16_bits_keeps_the_derivative() {
    for module in &*MODULES {
        let (x, mut out) = (module.device().upload(&[0.5, -3.0]).unwrap(), module.device().zeros(2).unwrap());
        module.launch(short_floats, Grid::cover(2), (&x, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), [4.0, -17.0]);
    }
}

#[test]
fn all_of_a_constant_is_constant() {
    for module in &*MODULES {
        let (x, mut out) = (module.device().upload(&[0.5]).unwrap(), module.device().zeros(1).unwrap());
        module.launch(constant_parts, Grid::cover(1), (&x, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), [1.0]);
    }
}
