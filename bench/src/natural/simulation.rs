use natural_kernels::simulation as kernels;
use warpsmith::Device;

use super::inputs::{CLOSE, Inputs, LENGTHS, case, count, cover, each, unwritten};
use crate::twins::launch::launch;
use crate::twins::{Case, Expected, Prepared, Random, Tolerance, problem};

pub fn cases() -> Vec<Case> {
    let meshes = [[1, 1, 1], [16, 8, 2], [13, 7, 5]];
    vec![
        case("react", ["cells"], LENGTHS, react),
        case("verlet", ["coordinates"], LENGTHS, verlet),
        case("jacobi3d", ["nx", "ny", "nz"], &[[1, 1, 1], [8, 8, 4], [13, 7, 5]], jacobi3d),
        case("deposit_charge", ["width", "height", "particles in a cell"], &meshes, deposit_charge),
        case("lennard_jones", ["atoms", "neighbours"], &[[3, 4], [256, 16], [301, 11]], lennard_jones),
    ]
}

fn react(device: &Device, [n]: [usize; 1]) -> Prepared {
    let (mut inputs, [factor, barrier, dt]) = (Inputs::new(device), [50.0_f32, 900.0, 0.1]);
    let (kelvins, temperature) = inputs.many(n, |random| random.between(300.0, 900.0))?;
    let amounts = inputs.host(n, |random| random.between(0.5, 1.0));
    let launch = launch!(kernels::react, cover(n), |out| (&temperature, factor, barrier, dt, out) + [n]);
    let (initial, rate) = (amounts.clone(), move |i: usize| f64::from(factor) / f64::from(barrier / kelvins[i]).exp());
    problem(device, initial, CLOSE, launch, each(n, move |i| f64::from(amounts[i]) / (1.0 + rate(i) * f64::from(dt))))
}

fn verlet(device: &Device, [n]: [usize; 1]) -> Prepared {
    const DT: f32 = 0.25;
    let mut inputs = Inputs::new(device);
    let ((nows, current), (forces, force)) = (inputs.many(n, Random::float)?, inputs.many(n, Random::float)?);
    let ((masses, mass), olds) = (inputs.many(n, |random| random.between(1.0, 4.0))?, inputs.host(n, Random::float));
    let (launch, initial) =
        (launch!(kernels::verlet, cover(n), |out| (&current, &force, &mass, DT, out) + [n]), olds.clone());
    let right = each(n, move |i| nows[i] + (nows[i] - olds[i]) + DT * DT * forces[i] / masses[i]);
    problem(device, initial, CLOSE, launch, right)
}

fn jacobi3d(device: &Device, [nx, ny, nz]: [usize; 3]) -> Prepared {
    let (mut inputs, n) = (Inputs::new(device), nx * ny * nz);
    let ((us, u), (sources, source)) = (inputs.many(n, Random::float)?, inputs.many(n, Random::float)?);
    let launch = launch!(kernels::jacobi3d, cover(n), |out| (&u, &source, nx, ny, nz, out));
    let right = each(n, move |i| {
        let axes = [(1, nx), (nx, ny), (nx * ny, nz)];
        if axes.iter().any(|&(step, len)| !(1..len - 1).contains(&(i / step % len))) {
            return us[i];
        }
        (axes.iter().map(|&(step, _)| us[i - step] + us[i + step]).sum::<f32>() - sources[i]) / 6.0
    });
    problem(device, unwritten::<f32>(n), CLOSE, launch, right)
}

/// The particles are sorted by cell.
fn deposit_charge(device: &Device, [width, height, crowd]: [usize; 3]) -> Prepared {
    let (mut inputs, n) = (Inputs::new(device), width * height * crowd);
    let cell = |i: usize| [i / crowd % width, i / crowd / width];
    let places = Vec::from_iter((0..n).map(|i| cell(i).map(|at| at as f32 + inputs.random.between(0.0, 0.99))));
    let ((places, positions), (amounts, charges)) = (inputs.of(places)?, inputs.many(n, Random::float)?);
    let launch = launch!(kernels::deposit_charge, cover(n), |out| (&positions, &charges, width, height, out) + [n]);
    let mut mesh = vec![0.0; width * height];
    for (i, (dx, dy)) in (0..n).flat_map(|i| [(0, 0), (0, 1), (1, 0), (1, 1)].map(|corner| (i, corner))) {
        let [x, y] = cell(i);
        let share = |axis: usize, node: usize| 1.0 - (f64::from(places[i][axis]) - node as f64).abs();
        mesh[(y + dy) % height * width + (x + dx) % width] +=
            f64::from(amounts[i]) * share(0, x + dx) * share(1, y + dy);
    }
    let right = each(width * height, move |i| mesh[i]);
    problem(device, vec![0.0_f32; width * height], Tolerance::of_sum(4 * crowd as u32), launch, right)
}

/// The atoms are near the points of a column of 4 x 4, and most of an atom's neighbours are within the cutoff.
fn lennard_jones(device: &Device, [n, places]: [usize; 2]) -> Prepared {
    // The force at this distance is below the tolerance, so it does not matter how a distance near it rounds.
    const CUTOFF: f32 = 4.0;
    const DT: f32 = 0.01;
    let mut inputs = Inputs::new(device);
    let point = |i: usize| [i % 4, i / 4 % 4, i / 16].map(|at| 1.1 * at as f32);
    let points = Vec::from_iter((0..n).map(|i| point(i).map(|at| at + 0.05 * inputs.random.float())));
    let near = Vec::from_iter((0..count([places, n])?).map(|at| (at as u32 + inputs.random.below(48)) % n as u32));
    let ((points, positions), (near, neighbours)) = (inputs.of(points)?, inputs.of(near)?);
    let olds: Vec<[f32; 3]> = inputs.host(n, |random| random.array(Random::float));
    let launch =
        launch!(kernels::lennard_jones, cover(n), |out| (&positions, &neighbours, places, CUTOFF, DT, out) + [n]);
    let initial = olds.clone();
    let right = Expected::runs(n as u32, move |i| {
        let push = |place: usize, axis: usize| {
            let apart = [0, 1, 2].map(|it| f64::from(points[i][it] - points[near[place * n + i] as usize][it]));
            let r = apart.iter().map(|d| d * d).sum::<f64>().sqrt();
            if r > 0.0 && r < CUTOFF.into() { (48.0 * r.powi(-14) - 24.0 * r.powi(-8)) * apart[axis] } else { 0.0 }
        };
        [0, 1, 2].map(|it| f64::from(olds[i][it]) + f64::from(DT) * (0..places).map(|at| push(at, it)).sum::<f64>())
    });
    problem(device, initial, Tolerance { absolute: 5e-5, relative: 1e-5 }, launch, right)
}
