//! The forces between atoms, from their energy.

use glam::Vec3;
use warpsmith_device::{Disjoint, ad, kernel};

/// The Lennard-Jones energy of an atom at `position`, in reduced units. `others` may hold the atom itself.
pub fn potential(position: &Vec3, others: &[Vec3]) -> f32 {
    let mut energy = 0.0;
    for other in others {
        let squared = position.distance_squared(*other);
        if squared > 0.0 {
            let inverse = 1.0 / squared;
            let sixth = inverse * inverse * inverse;
            energy += 4.0 * sixth * (sixth - 1.0);
        }
    }
    energy
}

/// Gives each atom its force, and then its energy.
#[kernel]
pub fn forces(atoms: &[Vec3], mut out: Disjoint<[f32; 4]>) {
    if let Some((i, out)) = out.own() {
        let (energy, gradient) = ad::value_and_grad(|position| potential(position, atoms), atoms[i]);
        *out = (-gradient).extend(energy).to_array();
    }
}

/// The same, derived by hand.
#[kernel]
pub fn forces_by_hand(atoms: &[Vec3], mut out: Disjoint<[f32; 4]>) {
    if let Some((i, out)) = out.own() {
        let (position, mut force, mut energy) = (atoms[i], Vec3::ZERO, 0.0);
        for other in atoms {
            let apart = position - *other;
            let squared = apart.length_squared();
            if squared > 0.0 {
                let inverse = 1.0 / squared;
                let sixth = inverse * inverse * inverse;
                energy += 4.0 * sixth * (sixth - 1.0);
                force += apart * (sixth * inverse * (48.0 * sixth - 24.0));
            }
        }
        *out = force.extend(energy).to_array();
    }
}
