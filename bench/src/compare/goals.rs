//! How close to nvcc the code has to be.
//!
//! The misses that `docs/performance.md` does not explain have these causes:
//!
//! - `argsort`, weighted, sm_120: besides nvcc's unrolling, it keeps one bounds check.
//! - `fir`, registers: `ptxas` unrolls our loop of four rounds four times again, and leaves nvcc's alone.
//! - `advance`, sectors: LLVM drops the store of a field that did not change, and so splits one store of 16 bytes in
//!   two.
//!
//! The four types of `strided_add` are one kernel in a mean, and `spmv_unchecked` is in none. The `reduce_sum` twin
//! calls `fetch_add_ftz`, which flushes subnormal values as its C++'s `atomicAdd` does.
//!
//! The plain kernels keep three rules of Rust that their C++ lacks: a division by 0 and a step of 0 panic, and `clamp`
//! keeps a NaN and panics if its limits are the wrong way round.

use crate::compare::plan::{Plan, Set};

/// The most that ours divided by nvcc's may be.
#[derive(Clone, Copy)]
pub struct Goal {
    /// As a geometric mean.
    pub mean: f64,
    /// For any one kernel.
    pub worst: Option<f64>,
}

/// Sets that share their means.
pub struct Group {
    pub title: &'static str,
    pub sets: &'static [Set],
    /// For weighted instructions.
    pub weighted: Goal,
}

pub const GROUPS: [Group; 3] = [
    Group { title: "Natural", sets: &[Set::Natural], weighted: Goal { mean: 0.9, worst: Some(1.1) } },
    Group { title: "Unseen", sets: &[Set::Unseen], weighted: Goal { mean: 0.9, worst: Some(1.1) } },
    Group {
        title: "Reference and plain",
        sets: &[Set::Twins, Set::Pairs],
        weighted: Goal { mean: 0.95, worst: Some(1.1) },
    },
];

/// For the weighted instructions of the element-wise kernels on 8- and 16-bit types, from all sets.
pub const NARROW: Goal = Goal { mean: 0.5, worst: None };

/// For each group. A `$wide` variant does several threads' work in one, so only its occupancy is judged.
pub const REGISTERS: Goal = Goal { mean: 1.0, worst: None };

/// For each set, on a GPU.
pub const TIME: Goal = Goal { mean: 0.9, worst: Some(1.05) };

/// One figure of some kernels, divided by nvcc's.
pub struct Ratios(Vec<(&'static Plan, f64)>);

impl Ratios {
    /// `None` if none of these kernels counts in a mean.
    pub fn new(ratios: impl IntoIterator<Item = (&'static Plan, f64)>) -> Option<Self> {
        let mut ratios = Vec::from_iter(ratios.into_iter().filter(|(plan, _)| plan.weight > 0.0));
        ratios.sort_by(|a, b| b.1.total_cmp(&a.1));
        (!ratios.is_empty()).then_some(Self(ratios))
    }

    pub fn mean(&self) -> f64 {
        let weights: f64 = self.0.iter().map(|(plan, _)| plan.weight).sum();
        (self.0.iter().map(|(plan, ratio)| plan.weight * ratio.ln()).sum::<f64>() / weights).exp()
    }

    pub fn worst(&self) -> (&'static str, f64) {
        (self.0[0].0.name, self.0[0].1)
    }

    /// The mean and the kernels that miss a goal, worst first.
    pub fn misses(&self, goal: Goal) -> Vec<(&'static str, f64)> {
        let kernels = self.0.iter().filter(|(_, ratio)| goal.worst.is_some_and(|worst| *ratio > worst));
        let mean = Some(("mean", self.mean())).filter(|&(_, mean)| mean > goal.mean);
        mean.into_iter().chain(kernels.map(|&(plan, ratio)| (plan.name, ratio))).collect()
    }
}

#[test]
fn instances_share_a_weight_and_a_kernel_that_is_only_shown_has_none() {
    let of =
        |ratio: fn(&str) -> f64| Ratios::new(Set::Twins.plans().iter().map(|plan| (plan, ratio(plan.name)))).unwrap();
    let ratios = of(|name| if name.starts_with("strided_add") { 2_f64.powi(-17) } else { 1.0 });
    assert!((ratios.mean() - 0.5).abs() < 1e-12);
    let missed = |ratio| Vec::from_iter(of(ratio).misses(TIME).into_iter().map(|(name, _)| name));
    assert!(missed(|name| if name == "spmv_unchecked" { 9.0 } else { 0.8 }).is_empty());
    assert_eq!(missed(|name| if name == "saxpy" { 1.05 } else { 0.9 }), ["mean"]);
    assert_eq!(missed(|name| if name == "saxpy" { 1.06 } else { 0.8 }), ["saxpy"]);
}
