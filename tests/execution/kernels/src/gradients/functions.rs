//! Functions of four floats that one thread differentiates. The build does not know `n`, which is from 0 to 8.
#![allow(clippy::eq_op, reason = "terms that cancel have derivatives too")]

use core::cell::Cell;

use glam::{DVec3, Mat3, Quat, Vec2, Vec3, Vec4};
use warpsmith_device::ad::Scalar;
use warpsmith_device::float::{Bf16, F16, F16x2};
use warpsmith_device::math::*;
use warpsmith_device::vector::F32x4;
use warpsmith_device::{DeviceCopy, Disjoint, ad, instantiate, kernel};

/// One of the functions.
pub trait Function<T>: 'static {
    /// Its value.
    fn plain(x: &[T; 4], n: usize) -> T;
}

/// Gives the derivative along each axis, and then the value.
#[kernel(instances())]
pub fn forwards<T: Scalar + DeviceCopy, F: Function<T>>(x: &[[T; 4]], n: &[u32], mut out: Disjoint<[T; 5]>) {
    let Some((i, out)) = out.own() else { return };
    for axis in 0..4 {
        let direction = core::array::from_fn(|index| T::from_f64(f64::from(index == axis)));
        (out[4], out[axis]) = ad::jvp(|x| F::plain(x, n[i] as usize), x[i], direction);
    }
}

/// The same in reverse.
#[kernel(instances())]
pub fn reverse<T: Scalar + DeviceCopy, F: Function<T>>(x: &[[T; 4]], n: &[u32], mut out: Disjoint<[T; 5]>) {
    let Some((i, out)) = out.own() else { return };
    let f = |x: &[T; 4]| {
        ad::tape::<32768>();
        F::plain(x, n[i] as usize)
    };
    let (y, [a, b, c, d]) = ad::value_and_grad(f, x[i]);
    *out = [a, b, c, d, y];
}

/// Makes a type of each function, and the kernels for it.
macro_rules! functions {
    ($(fn $name:ident($x:tt: $type:ty, $n:pat_param) $body:block)*) => {
        $(
            #[allow(missing_docs, non_camel_case_types)]
            pub struct $name;

            impl Function<$type> for $name {
                fn plain(&$x: &[$type; 4], $n: usize) -> $type $body
            }

            instantiate!(forwards::<$type, $name>);
            #[cfg(feature = "reverse")]
            instantiate!(reverse::<$type, $name>);
        )*

        /// Calls a macro with the names of the functions.
        #[macro_export]
        macro_rules! each_function {
            ($then:ident) => { $then!($($name)*); };
        }
    };
}

#[inline(never)]
fn checked_root(x: f32) -> Result<f32, u32> {
    if x > 0.5 { Ok(x * x.sqrt()) } else { Err(7) }
}

#[inline(never)]
fn turn(v: [f32; 2], by: f32) -> [f32; 2] {
    [v[0] * by - v[1], v[1] * by + v[0]]
}

#[derive(Clone, Copy, ad::Differentiable)]
struct Mixed {
    wide: f64,
    narrow: f32,
    is_on: bool,
}

fn factorial(n: usize) -> f32 {
    if n < 2 { 1.0 } else { n as f32 * factorial(n - 1) - factorial(n - 2) }
}

functions! {
    fn arithmetic([a, b, c, d]: f32, _) { (a * b - c) / (d + 2.0) - 3.0 / (a + 1.0) + a.mul_add(c, -d) * b.recip() + d / 3.0 }
    fn unused_and_repeated([a, _, c, _]: f64, _) { a * a * a + c / c + (c - c) }
    fn conversions([a, b, c, d]: f32, n) { (f64::from(a) * f64::from(b) + n as f64 * f64::from(c)) as f32 + (d * 0.1) as u8 as f32 }
    fn kinks([a, b, c, d]: f64, _) { (a - 0.7).abs() + a.min(b) * c.max(d) + b.copysign(c - d) + (3.0 * c).clamp(1.0, 2.0) }
    fn steps([a, b, c, d]: f64, _) { (3.0 * a).floor() * b + (5.0 * c).fract() + (2.0 * d).round() * d + (a * 7.0) % b + c.rem_euclid(0.3) }
    fn exponentials([a, b, c, d]: f32, _) { a.exp() + b.exp2() * c.exp_m1() + d.ln() + a.log2() * b.log10() + c.ln_1p() + a.log(b + 1.5) }
    fn exponentials_f64([a, b, c, d]: f64, _) { a.exp() + b.exp2() * c.exp_m1() + d.ln() + a.log2() * b.log10() + c.ln_1p() }
    fn angles([a, b, c, d]: f32, _) { a.sin() * b.cos() + c.tan() + (0.7 * d).asin() + (0.7 * a).acos() * b.atan() + c.atan2(d - 0.5) }
    fn angles_f64([a, b, c, d]: f64, _) {
        let (sin, cos) = (a * b).sin_cos();
        sin + 2.0 * cos + c.tan() + (0.7 * d).asin() + (0.7 * a).acos() * b.atan() + (-c).atan2(d - 0.5)
    }
    fn hyperbolas([a, b, c, d]: f64, _) { a.sinh() * b.cosh() + (c - 0.6).tanh() + d.asinh() + (a + 1.0).acosh() + (0.7 * b).atanh() + erf(c) }
    fn powers([a, b, c, d]: f32, n) { a.powf(b) + (-c).powf(3.0) + d.powi(3) + (a + 0.5).powi(n as i32 - 3) + b.sqrt() * c.rsqrt() + d.cbrt() + a.hypot(c) }
    fn powers_f64([a, b, c, d]: f64, n) { a.powf(b) + (a + 0.5).powi(n as i32 - 3) + b.sqrt() * c.rsqrt() + (-d).cbrt() + a.hypot(c) }
    fn approximations([a, b, c, d]: f32, _) {
        fast::exp(a) * fast::ln(b) + fast::sin(c) * fast::cos(d) + fast::tanh(a) + fast::rsqrt(b) + fast::sqrt(c) + fast::div(d, a) + fast::powf(b, c)
    }
    fn of_libm([a, b, c, d]: f64, n) {
        libm::sqrt(a) * libm::sin(b) + libm::pow(c, d) + libm::fabs(a - b) + libm::erfc(c) + libm::exp10(d) + libm::ldexp(a, n as i32)
            + libm::sincos(b).1 + libm::fmax(c, d) + libm::tgamma(n as f64 + 1.0)
    }
    fn of_glam([a, b, c, d]: f32, _) {
        let (u, v) = (Vec3::new(a, b, c), Vec3::new(d, -a, 1.0));
        let turned = Quat::from_axis_angle(u.normalize(), d) * v;
        u.length() + u.cross(v).dot(turned) + u.angle_between(v) + Mat3::from_rotation_x(b).inverse().y_axis.z + Vec2::splat(c).distance(Vec2::new(a, 2.0))
            + Vec4::new(a, b, c, d).abs().max_element()
    }
    fn of_glam_f64([a, b, c, d]: f64, _) { DVec3::new(a, b, c).normalize().lerp(DVec3::X, d).length() }
    fn vectors(x: f32, n) {
        let both = [F32x4::new(x), F32x4::new(x) * F32x4::splat(x[1])];
        let [a, b, c, d] = *(both[n % 2] + both[0]);
        a * b + c * d
    }
    fn float_in_a_result([a, b, c, _]: f32, _) {
        [a, b].into_iter().map(|x| checked_root(x).unwrap_or_else(|code| if code == 7 { c } else { 0.0 })).product()
    }
    fn floats_in_one_integer([a, b, c, d]: f32, n) { (0..n).fold([a, b], |v, _| turn(v, c))[n % 2] * d }
    fn bits_that_come_back([a, b, c, _]: f32, n) {
        let pair = u64::from(a.to_bits()) << 32 | u64::from(b.to_bits());
        let pair = if n > 3 { pair.rotate_left(32) } else { pair };
        f32::from_bits(pair as u32) * f32::from_bits((pair >> 32) as u32).sqrt() + f32::from_le_bytes(c.to_le_bytes())
    }
    fn copy_of_any_length(x: f32, n) {
        let (mut copy, count) = ([2.0; 6], n.min(4));
        copy[1..=count].copy_from_slice(&x[..count]);
        copy.copy_within(..count, 2);
        copy.iter().zip(1..).map(|(x, weight)| x * x * weight as f32).sum()
    }
    fn overwritten_elements(x: f64, n) {
        let mut all = [x[0], x[1], x[2], x[3], x[0] * x[1]];
        all[n % 5] = 1.5;
        all.swap(n % 3, 4);
        all[..n % 3].fill(0.0);
        all[(n + 1) % 5] *= all[(n + 2) % 5];
        all.iter().fold(0.0, |sum, x| 0.5 * sum + x.sin())
    }
    fn structs_in_an_array([a, b, c, d]: f32, n) {
        let mut all = [(a, b), (c, d), (d, a)].map(|(wide, narrow)| Mixed { wide: wide.into(), narrow, is_on: wide > 0.4 });
        all[n % 3] = all[n / 3];
        all[(n + 1) % 3].is_on = true;
        all.iter().take(n).filter(|it| it.is_on).map(|it| it.wide as f32 * it.narrow).sum()
    }
    fn options_in_an_array(x: f32, n) {
        let mut all = x.map(|x| (x > 0.4).then_some(x * x));
        all[n % 4] = all[n / 4].take();
        all.iter().take(n).flatten().fold(1.0, |product, x| product * (x + 1.0))
    }
    fn reference_to_either(x: f32, n) {
        static FIXED: [f32; 4] = [0.5, 1.5, 2.5, 3.5];
        let squares = x.map(|x| x * x);
        let chosen = [&FIXED, if n > 4 { &x } else { &squares }];
        let chosen = if n == 2 { chosen[0] } else { chosen[1] };
        chosen[n % 4] * chosen[(n + 1) % 4] + x[0]
    }
    fn through_a_cell([a, b, c, _]: f64, n) {
        let total = Cell::new(a);
        let add: &dyn Fn(f64) = &|x| total.set(total.get() * x + c);
        (0..n).for_each(|_| add(b));
        total.get()
    }
    fn sum_in_a_loop([a, b, c, d]: f32, n) { (0..n).map(|k| k as f32).map(|k| if k * a > 1.1 { (k * b).sin() * c } else { d * d }).sum() }
    fn nested_sums([a, b, c, d]: f64, n) {
        let (mut total, mut squares) = (a, 0.0);
        for i in 0..n {
            let row = b * i as f64;
            for j in 0..i {
                let term = (row + c * j as f64).cos();
                (total, squares) = (total + term, squares + term * term);
            }
        }
        total * d + squares
    }
    fn search([a, b, c, _]: f64, n) { (0..=n).map(|k| (a - 0.13 * k as f64).hypot(b * c)).fold(9.0, f64::min) }
    fn iteration_until_done([a, b, _, _]: f64, _) {
        let mut root = 1.0;
        while (root * root * root - a - b).abs() > 1e-14 {
            root -= (root * root * root - a - b) / (3.0 * root * root);
        }
        root
    }
    fn many_carried_floats([a, b, c, d]: f32, n) {
        let mut s = [a, b, c, d, 0.5, 0.25];
        for _ in 0..n {
            s = [s[1].sin(), s[2] * s[0], s[3] + 0.1 * s[5], s[4] * a, s[5] - s[1], s[0] * s[3]];
        }
        s.iter().sum()
    }
    fn tapes_that_grow([a, b, c, d]: f64, n) {
        let mut s = [a, b, c, d];
        for round in 0..n {
            let mut count = round + 3;
            while count != 1 && count < 20 {
                s[count % 4] = (s[count % 4] * s[(count + 1) % 4]).cos();
                count = if count % 2 == 0 { count / 2 } else { 3 * count + 1 };
            }
        }
        s.iter().sum()
    }
    fn unused_infinities([a, b, c, d]: f32, n) {
        let gap = (a - b) * (n % 2) as f32;
        let (inverse, root) = (1.0 / (gap * gap + (n % 2) as f32), (c - 0.6).sqrt());
        let cube = inverse * inverse * inverse;
        (if n % 2 == 1 { cube } else { d }) + if c > 0.6 { root * d } else { 0.0 } + (d - 2.0).max(0.0).sqrt()
    }
    fn unused_infinities_in_a_loop([a, b, c, _]: f64, n) {
        let mut total = 0.0;
        for k in 0..n {
            let energy = b / (a * (k as f64 - 2.0)).powi(2);
            total += [0.0, energy * c][usize::from(k != 2)];
        }
        total
    }
    fn equal_to_a_constant([a, b, _, _]: f64, _) { if a == 0.5 { b * a * a } else { a * a * b } }
    fn between_equal_bounds([a, b, _, _]: f64, _) {
        let ordered = if a.partial_cmp(&0.5) == Some(core::cmp::Ordering::Equal) { a * b } else { b * a + (b - b) };
        ordered + if (0.5..=0.5).contains(&a) { a } else { a * a + 0.25 }
    }
    fn bounds_that_move(x: f32, n) {
        let (mut total, mut i, mut j) = (0.0, 0, n);
        while i < j {
            (total, i, j) = (total + x[i % 4] * x[j % 4], i + 1, j - 1);
        }
        i = 0;
        while i < [4, 0, 4, 3][(i + n) % 4] {
            (total, i) = (total + x[i % 4] * x[0], i + 1);
        }
        total
    }
    fn loop_that_runs_once_at_least(x: f32, n) {
        let (mut product, mut i) = (1.0, 0);
        loop {
            (product, i) = (product * x[i % 4] + x[0], i + 1);
            if i >= n {
                return product;
            }
        }
    }
    fn return_from_two_loops(x: f64, n) {
        let mut total = 0.0;
        for i in 0..n {
            let mut j = i;
            while !(j * j + n).is_multiple_of(5) && j < 12 {
                (total, j) = (total + x[j % 4], j + 1);
                if j * i > 11 {
                    return total * total;
                }
            }
        }
        total
    }
    fn filtered_loop(x: f64, n) {
        let mut all = x;
        for (i, k) in (0..n).filter(|k| !(k * k + n).is_multiple_of(3)).enumerate() {
            all[i % 4] *= all[k % 4];
        }
        all.iter().sum()
    }
    fn exit_by_a_remainder(x: f32, n) { (6..20 + n).take_while(|k| k % 8 != n).map(|k| x[k % 4] * x[0]).sum() }
    fn exit_that_a_step_may_miss(x: f32, n) {
        let (mut total, mut k, mut small) = (0.0, 0, 250_u8);
        loop {
            (total, k) = (total + x[k % 4] * x[0], k + 2);
            if k == n || k == 30 {
                break;
            }
        }
        while usize::from(small) != n {
            (total, small) = (0.9 * total + x[usize::from(small % 4)], small.wrapping_add(1));
        }
        total
    }
    fn carried_quotient_and_maximum(x: f32, n) {
        let (mut shrinking, mut largest, mut total) = (x[0], x[1], 0.0);
        for k in 0..n {
            (shrinking, largest) = (shrinking / 1.5, largest.max(0.21 * k as f32));
            total += (shrinking + largest) * x[k % 4];
        }
        total
    }
    fn long_nest_without_a_tape([a, b, _, _]: f64, n) {
        let mut product = a;
        for i in 0..600 * n {
            let mut j = 0;
            while b > 0.07 * j as f64 {
                j += 1;
                if j > 2 + i % 2 {
                    product *= 0.9999;
                    break;
                }
            }
            if product < 0.19 {
                return product * b;
            }
        }
        product
    }
    fn unused_infinities_around_a_loop([a, b, c, _]: f64, n) {
        let root = (a - 0.5).abs().sqrt();
        let squares: f64 = (0..n).map(|k| c - 2.0 - k as f64).filter(|&gap| gap > 0.0).map(|gap| gap * gap).sum();
        (0..n).fold(b, |most, k| most.max(root - 1.0 - k as f64) * 1.1) + squares.sqrt()
    }
    fn through_a_table([a, b, _, _]: f32, _) {
        static TABLE: [fn(f32) -> f32; 3] = [|x| if x == 0.5 { x } else { x * 1.0 + (x - x) }, libm::expf, libm::cosf];
        TABLE[0](a) + TABLE[1](b) * TABLE[2](a)
    }
    fn signs_by_masks(x: f32, n) {
        let mut all = x.map(|x| x - 0.7);
        all[n % 4] = libm::fabsf(all[n % 4]);
        all[n / 4] = f32::from_bits(all[n / 4].to_bits() ^ 1 << 31);
        all[n % 4] * all[n / 4] + all[n % 3]
    }
    fn structs_changed_in_place([a, b, c, d]: f32, n) {
        let mut all = [(a, b, 1), (c, d, 0), (b, c, n as u32), (d, a, 2), (a, a, 0)];
        for _ in 0..n {
            for (place, speed, age) in all.iter_mut().filter(|it| it.2 > 0) {
                (*place, *age) = (*place + 0.4 * *speed * *place, *age + 1);
            }
        }
        all[n % 5].0
    }
    fn powers_from_the_zeroth([a, b, _, _]: f32, _) { (0..3).map(|k| b * a.powf(k as f32)).sum::<f32>() + 1.0_f32.powf(a) }
    fn loop_that_only_shifts([a, b, _, _]: f32, n) {
        let (mut first, mut second, mut flags) = (2.0, n as f32, core::array::from_fn::<_, 12, _>(|k| k < n));
        loop {
            (first, second) = (second, first);
            if !flags[0] {
                return a * first + b * second;
            }
            flags = core::array::from_fn(|k| flags[(k + 1) % 12]);
        }
    }
    fn beside_a_constant_copy(x: f32, n) {
        let all: [_; 10] = core::array::from_fn(|k| Mixed { wide: x[k % 4].into(), narrow: x[k % 3], is_on: k % 2 == 0 });
        all[n + 1].narrow * all[n].wide as f32 + f32::from(ad::constant(all)[n].is_on)
    }
    fn larger_of_two_zeros([a, _, _, _]: f32, n) { a * 1.0_f32.copysign(libm::fmaxf(-0.0 * n as f32, 0.0 * n as f32)) }
    fn three_bytes_on_the_tape(x: f32, n) {
        #[inline(never)]
        fn stirred(mut bytes: [u8; 3], by: usize) -> [u8; 3] {
            bytes[by % 3] += 5;
            bytes
        }
        let (mut bytes, mut product) = ([1, 2, n as u8], 1.0);
        for k in 0..n {
            bytes = stirred(bytes, k * k + n);
            product = product * x[usize::from(bytes[0] ^ bytes[2]) % 4] + x[usize::from(bytes[1]) % 4];
        }
        product
    }
    fn steep_at_a_constant_start([a, _, _, _]: f32, n) { (0..n).fold(0.0, |root: f32, _| root.sqrt() + a) }
    fn far_from_one([a, b, c, _]: f32, _) {
        (1.0 / (1.0 + (60.0 - a).exp())).ln() + 60.0 + (b * 1e-10).powi(-2) * 1e-20 + (c * 1e32).rsqrt() * 1e16
    }
    fn rules_that_test_the_change([a, b, _, _]: f64, _) {
        ad::rule(a, |x| x.sqrt(), |_, y, &dx| if dx == 0.0 { 0.0 } else { 0.5 * dx / y })
            * ad::rule(b, |&x| x, |_, _, dx| dx.max(0.0) + dx.min(0.0))
    }
    fn own_rule([a, b, c, d]: f32, _) {
        let next = |x: &f32| f32::from_bits(x.to_bits() + 1) * c;
        let polar = |&[r, angle]: &[f32; 2]| (r * angle.cos(), r * angle.sin());
        let (x, y) = ad::rule([a, b], polar, |&[r, _], &(x, y), &[dr, da]| (x / r * dr - y * da, y / r * dr + x * da));
        x + 3.0 * y + ad::rule(d, next, |_, _, dx| ad::constant(c) * dx)
    }
    fn rules_with_a_capture_and_within_rules([a, b, c, _]: f32, _) {
        let scale = ad::constant(b.exp());
        let double = |x: f32| ad::rule(x, |x| x + x, |_, _, dx| 2.0 * dx);
        1e9 * ad::rule(a * 1e-9, |x| x * b.exp(), |_, _, dx| scale * dx) + ad::rule(c, |x| x * x, |x, _, &dx| x * double(dx))
    }
    fn rule_for_a_long_array(x: f32, n) {
        let all: [f32; 80] = core::array::from_fn(|k| x[k % 4]);
        ad::rule(all, |all| all[n] * all[n + 41], |all, _, change| change[n] * all[n + 41] + all[n] * change[n + 41])
    }
    fn beside_what_has_no_derivative([a, b, c, _]: f32, n) {
        let mixed = a.to_bits().wrapping_mul(0x9e37_79b9);
        a * factorial(n) + if mixed == 1 { c } else { b * b }
    }
}

/// Forwards through 16-bit floats, whose rounding has the derivative one. It gives that of `3x² + x`.
#[kernel]
pub fn short_floats(x: &[f32], mut out: Disjoint<f32>) {
    let Some((i, out)) = out.own() else { return };
    let f = |&x: &f32| {
        let (half, brain, pair) = (F16::from_f32(x), Bf16::from_f32(x), F16x2::from_f32([x, 1.0]));
        let [square, one] = (pair * pair).to_f32();
        (half * half).to_f32() + brain.to_f32() * x + square * one + f32::from_bits(x.to_bits() & 0xffff_0000)
    };
    *out = ad::jvp(f, x[i], 1.0).1;
}

#[derive(Clone, Copy, ad::Differentiable)]
struct Parts<T>(f32, #[inactive] T, #[inactive] Option<f64>, u8);

/// Gives the derivative of `x` and some constants.
#[kernel]
pub fn constant_parts(x: &[f32], mut out: Disjoint<f32>) {
    let Some((i, out)) = out.own() else { return };
    let f = |&x: &f32| {
        let Parts(a, b, c, d) = ad::constant(Parts(x, x, Some(x.into()), 0));
        x + a + b + c.unwrap_or(0.0) as f32 + f32::from(d) + f32::from_bits(ad::constant(x.to_bits()))
    };
    *out = ad::jvp(f, x[i], 1.0).1;
}
