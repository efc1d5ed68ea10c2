//! Launches the kernels, and checks what they give.

use glam::Vec3;
use warpsmith::{Grid, Module};
use warpsmith_device::ad::{self, Differentiable};

use crate::kernels::fit::{Oscillation, squared_errors, take_step};
use crate::kernels::forces::{self, potential};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// On the emulator it returns the ratio of the executed instructions to those of the kernel by hand.
pub fn forces(module: &Module) -> Result<Option<f64>> {
    // A cube of 6 × 6 × 6 atoms, each a little out of place.
    let place =
        |i: usize| Vec3::from([i % 6, i / 6 % 6, i / 36].map(|k| 1.1 * k as f32 + 0.1 * ((i + 7 * k) as f32).sin()));
    let (device, atoms) = (module.device(), Vec::from_iter((0..216).map(place)));
    let (on_device, mut out) = (device.upload(&atoms)?, device.zeros(atoms.len())?);
    let mut counts = Vec::new();
    for kernel in [forces::forces, forces::forces_by_hand] {
        device.start_profile();
        module.launch(kernel, Grid::cover(atoms.len()), (&on_device, &mut out))?;
        counts.extend(device.take_profile().map(|profile| profile.instructions_without_moves() as f64));
        for (i, [x, y, z, _]) in out.download()?.into_iter().enumerate() {
            let others = [&atoms[..i], &atoms[i + 1..]].concat();
            ad::check(|position| potential(position, &others), atoms[i], -Vec3::new(x, y, z))?;
        }
    }
    println!("the forces on {} atoms agree with finite differences of their energy", atoms.len());
    Ok(if let [automatic, by_hand] = counts[..] { Some(automatic / by_hand) } else { None })
}

/// Returns the parameters that it has found.
pub fn fit(module: &Module) -> Result<Oscillation> {
    let (device, truth) = (module.device(), Oscillation { amplitude: 2.0, decay: 0.5, frequency: 3.0 });
    let samples =
        device.upload(&Vec::from_iter((0..256).map(|i| i as f32 / 64.0).map(|time| [time, truth.at(time)])))?;
    let mut model = device.upload(&[Oscillation { amplitude: 1.0, decay: 1.0, frequency: 2.5 }])?;
    let (mut gradient, mut errors) = (device.upload(&[Oscillation::zero()])?, device.zeros(samples.len())?);
    for step in 0..=400 {
        module.launch(squared_errors, Grid::cover(samples.len()), ((&model, &mut gradient), &samples, &mut errors))?;
        if step % 100 == 0 {
            let error = errors.download()?.iter().sum::<f32>() / samples.len() as f32;
            println!("step {step:3}: mean squared error {error:.1e} with {:.3?}", model.download()?[0]);
        }
        module.launch(take_step, Grid::cover(1), (0.4 / samples.len() as f32, &mut model, &mut gradient))?;
    }
    Ok(model.download()?[0])
}
