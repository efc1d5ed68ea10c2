use pair_kernels::structs::{self as kernels, Activation, Curve, Particle, Record, World};
use warpsmith::Device;

use super::LENGTHS;
use crate::twins::launch::{Slice, launch, same_in_cpp};
use crate::twins::{Case, Element, Expected, Prepared, Random, Tolerance, count, cover, problem, unwritten};

same_in_cpp!(Activation, Curve, World);

fn record([low, high, fields @ ..]: [u32; 32]) -> Record {
    Record { key: u64::from(high) << 32 | u64::from(low), fields }
}

impl Element for Record {
    const UNWRITTEN: Self = Self { key: u64::MAX, fields: [u32::MAX; 30] };

    fn numbers(self) -> impl Iterator<Item = f64> {
        [self.key as u32, (self.key >> 32) as u32].into_iter().chain(self.fields).map(f64::from)
    }
}

const fn particle([x, y, z, lightness, u, v, w, age]: [f32; 8]) -> Particle {
    Particle { position: [x, y, z], lightness, velocity: [u, v, w], age }
}

impl Element for Particle {
    const UNWRITTEN: Self = particle([f32::NAN; 8]);

    fn numbers(self) -> impl Iterator<Item = f64> {
        self.position.into_iter().chain([self.lightness]).chain(self.velocity).chain([self.age]).map(f64::from)
    }
}

pub fn cases() -> Vec<Case> {
    let variants = Vec::from_iter((1..=8).map(|variant| [300, variant]));
    vec![
        Case::new("tone_curve", ["elements"], LENGTHS, tone_curve),
        Case::new("gather_records", ["records"], LENGTHS, gather_records),
        Case::new("advance", ["particles"], LENGTHS, advance),
        Case::new("activate", ["elements", "activation from 1, plus 4 for a bias"], &variants, activate),
    ]
}

fn tone_curve(device: &Device, [n]: [u32; 1]) -> Prepared {
    let mut random = Random::new();
    let curve = Curve { gain: 2.0, knots: random.array(Random::float) };
    let values = random.many(n, |random| random.between(-0.1, 0.6));
    let initial = values.clone();
    let right = Expected::each(n, move |i| {
        let position = f64::from(values[i] * curve.gain).clamp(0.0, 1.0) * 16.0;
        let share = |knot: u8| (1.0 - (position - f64::from(knot)).abs()).max(0.0);
        curve.knots.into_iter().zip(0..).map(|(value, knot)| f64::from(value) * share(knot)).sum::<f64>()
    });
    let launch = launch!(kernels::tone_curve, cover(n), |out| (curve, out), [curve, Slice(out)]);
    problem(device, initial, Tolerance::of_sum(2), launch, right)
}

fn gather_records(device: &Device, [n]: [u32; 1]) -> Prepared {
    let mut random = Random::new();
    count([n, 32])?;
    let records = random.many(n, |random| record(random.array(Random::word)));
    let order = random.many(n, |random| random.below(n));
    let (input, at) = (device.upload(&records)?, device.upload(&order)?);
    let launch = launch!(
        unsafe kernels::gather_records, cover(n),
        |out| (&input, &at, out),
        [Slice(&input), Slice(&at), Slice(out)]
    );
    let right = Expected::runs(n, move |i| records[order[i] as usize].numbers());
    problem(device, unwritten::<Record>(n), Tolerance::EXACT, launch, right)
}

fn advance(device: &Device, [n]: [u32; 1]) -> Prepared {
    let world = World { force: [0.5, -2.0, 0.25], wall: 0.75, step: 0.1 };
    count([n, 8])?;
    let particles = Random::new().many(n, |random| particle(random.array(Random::float)));
    let initial = particles.clone();
    let right = Expected::runs(n, move |i| {
        let (step, mut next) = (f64::from(world.step), Vec::from_iter(particles[i].numbers()));
        for axis in 0..3 {
            let turn = if next[axis].abs() > world.wall.into() { -1.0 } else { 1.0 };
            next[4 + axis] = turn * (next[4 + axis] + f64::from(world.force[axis]) * next[3] * step);
            next[axis] += next[4 + axis] * step;
        }
        next[7] += step;
        next
    });
    let launch = launch!(kernels::advance, cover(n), |out| (world, out), [world, Slice(out)]);
    problem(device, initial, Tolerance::of_sum(3), launch, right)
}

fn activate(device: &Device, [n, variant]: [u32; 2]) -> Prepared {
    use Activation::{HardSwish, Identity, LeakyRelu, Relu};
    const SCALE: f32 = 40.0;
    let activation = [Identity, Relu, LeakyRelu, HardSwish][(variant as usize - 1) % 4];
    let [x, bias] = Random::new().array(|random| random.many(n, |random| random.between(-4.0, 4.0)));
    let (input, has_bias) = (device.upload(&x)?, variant > 4);
    let shift = has_bias.then(|| device.upload(&bias)).transpose()?;
    let launch = launch!(
        unsafe kernels::activate, cover(n),
        |out| (activation, &input, shift.as_ref(), SCALE, out),
        [activation, Slice(&input), shift.as_ref().map(Slice), SCALE, Slice(out)]
    );
    // The cast rounds towards 0, so its result is within a half of this.
    let right = Expected::each(n, move |i| {
        let value = f64::from(x[i]) + if has_bias { f64::from(bias[i]) } else { 0.0 };
        let slope = match activation {
            Identity => 1.0,
            Relu | LeakyRelu if value > 0.0 => 1.0,
            Relu => 0.0,
            LeakyRelu => 0.01,
            HardSwish => (value + 3.0).clamp(0.0, 6.0) / 6.0,
        };
        let scaled = (value * slope * f64::from(SCALE)).clamp(-127.5, 127.5);
        (scaled.abs() - 0.5).max(0.0).copysign(scaled)
    });
    let tolerance = Tolerance { absolute: 0.501, relative: 0.0 };
    problem(device, unwritten::<i8>(n), tolerance, launch, right)
}
