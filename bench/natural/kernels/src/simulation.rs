//! Steps of fields and of particles.

use warpsmith_device::atomic::AtomicF32;
use warpsmith_device::atomic::Ordering::Relaxed;
use warpsmith_device::math::*;
use warpsmith_device::{Disjoint, kernel, thread};

/// Uses up a reactant at the rate that Arrhenius's law gives.
#[kernel(requires(temperature.len() == amount.len()))]
pub fn react(temperature: &[f32], factor: f32, barrier: f32, dt: f32, mut amount: Disjoint<f32>) {
    if let Some((i, amount)) = amount.own() {
        let rate = factor * (-barrier / temperature[i]).exp();
        *amount /= 1.0 + rate * dt;
    }
}

/// Verlet's step, which turns the positions before the current ones into those after them.
#[kernel]
pub fn verlet(current: &[f32], force: &[f32], mass: &[f32], dt: f32, mut other: Disjoint<f32>) {
    if let Some((i, other)) = other.own() {
        *other = 2.0 * current[i] - *other + force[i] / mass[i] * dt * dt;
    }
}

/// One of Jacobi's sweeps for Poisson's equation in a box, whose faces keep their values.
#[kernel(requires(u.len() == nx * ny * nz, source.len() == u.len(), out.len() == u.len()))]
pub fn jacobi3d(u: &[f32], source: &[f32], nx: usize, ny: usize, nz: usize, mut out: Disjoint<f32>) {
    let Some((i, out)) = out.own() else { return };
    let (x, y, z) = (i % nx, i / nx % ny, i / (nx * ny));
    if x == 0 || y == 0 || z == 0 || x == nx - 1 || y == ny - 1 || z == nz - 1 {
        *out = u[i];
        return;
    }
    let plane = nx * ny;
    *out = (u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx] + u[i - plane] + u[i + plane] - source[i]) / 6.0;
}

/// Shares each particle's charge among the four nodes around it, on a periodic mesh.
#[kernel]
pub fn deposit_charge(positions: &[[f32; 2]], charges: &[f32], width: usize, height: usize, mesh: &[AtomicF32]) {
    let i = thread::global_x();
    let Some(&[x, y]) = positions.get(i) else { return };
    let (left, top) = (x as usize, y as usize);
    let (right, bottom) = ((left + 1) % width, (top + 1) % height);
    let (fx, fy) = (x - left as f32, y - top as f32);
    let charge = charges[i];
    mesh[top * width + left].fetch_add(charge * (1.0 - fx) * (1.0 - fy), Relaxed);
    mesh[top * width + right].fetch_add(charge * fx * (1.0 - fy), Relaxed);
    mesh[bottom * width + left].fetch_add(charge * (1.0 - fx) * fy, Relaxed);
    mesh[bottom * width + right].fetch_add(charge * fx * fy, Relaxed);
}

/// Speeds up each atom by the forces from its neighbours, whose list has a row for each of `count` places.
#[kernel(requires(positions.len() == velocities.len(), neighbours.len() == count * velocities.len()))]
pub fn lennard_jones(
    positions: &[[f32; 3]],
    neighbours: &[u32],
    count: usize,
    cutoff: f32,
    dt: f32,
    mut velocities: Disjoint<[f32; 3]>,
) {
    let Some((i, velocity)) = velocities.own() else { return };
    let here = positions[i];
    let mut force = [0.0; 3];
    for place in 0..count {
        let there = positions[neighbours[place * positions.len() + i] as usize];
        let apart = [here[0] - there[0], here[1] - there[1], here[2] - there[2]];
        let r2: f32 = apart.iter().map(|d| d * d).sum();
        if r2 > 0.0 && r2 < cutoff * cutoff {
            let inverse2 = 1.0 / r2;
            let inverse6 = inverse2 * inverse2 * inverse2;
            let strength = 24.0 * inverse2 * inverse6 * (2.0 * inverse6 - 1.0);
            for (force, d) in force.iter_mut().zip(apart) {
                *force += strength * d;
            }
        }
    }
    for (velocity, force) in velocity.iter_mut().zip(force) {
        *velocity += force * dt;
    }
}
