//! The figures that need no GPU.

use std::collections::BTreeMap;

use warpsmith::Profile;
use warpsmith_ptx::usage::Usage;
use warpsmith_test_support::toolkit::MachineCode;

use crate::compare::machine;
use crate::compare::plan::{Plan, Set};
use crate::twins::Build;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Figure {
    Machine,
    Weighted,
    Registers,
    Occupancy,
    Sectors,
    Conflicts,
    Stack,
    Spills,
    Generic,
    NeedlessAtomics,
    Duplicates,
    LoadsInFlight,
}

impl Figure {
    pub const ALL: [Self; 12] = {
        use Figure::*;
        [
            Machine,
            Weighted,
            Registers,
            Occupancy,
            Sectors,
            Conflicts,
            Stack,
            Spills,
            Generic,
            NeedlessAtomics,
            Duplicates,
            LoadsInFlight,
        ]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Machine => "Machine instructions",
            Self::Weighted => "Weighted instructions",
            Self::Registers => "Registers",
            Self::Occupancy => "Occupancy",
            Self::Sectors => "Sectors",
            Self::Conflicts => "Bank conflicts",
            Self::Stack => "Stack",
            Self::Spills => "Spills",
            Self::Generic => "Generic accesses",
            Self::NeedlessAtomics => "ATOM for RED",
            Self::Duplicates => "Duplicated BAR and SHFL",
            Self::LoadsInFlight => "Loads in flight",
        }
    }

    /// Whether `count` is worse than `other` by more than a share of the smaller.
    pub fn is_worse(self, count: u64, other: u64, slack: f64) -> bool {
        let (high, low) =
            if matches!(self, Self::Occupancy | Self::LoadsInFlight) { (other, count) } else { (count, other) };
        high as f64 > low as f64 * (1.0 + slack)
    }
}

/// One build of one kernel.
#[derive(Default)]
pub(crate) struct Counts {
    /// The entry that ran, which may be a variant such as `saxpy$wide`.
    pub entry: String,
    pub code: MachineCode,
    pub usage: Usage,
    /// In percent.
    pub occupancy: u32,
    pub profile: Profile,
    /// The profile's count of each opcode, times its weight.
    pub weighted: BTreeMap<String, u64>,
    /// The barriers and shuffles in the entry's PTX.
    pub collectives: u64,
}

impl Counts {
    pub fn get(&self, figure: Figure) -> u64 {
        match figure {
            Figure::Machine => self.code.instructions.len() as u64,
            Figure::Weighted => self.weighted.values().sum(),
            Figure::Registers => self.usage.registers.into(),
            Figure::Occupancy => self.occupancy.into(),
            Figure::Sectors => self.profile.global_sectors,
            Figure::Conflicts => self.profile.bank_conflicts,
            Figure::Stack => self.usage.stack_bytes.into(),
            Figure::Spills => (self.usage.spill_store_bytes + self.usage.spill_load_bytes).into(),
            Figure::Generic => self.code.count(&["LD", "ST", "ATOM"]) as u64,
            Figure::NeedlessAtomics => machine::needless_atomics(&self.code),
            Figure::Duplicates => machine::duplicates(&self.code, self.collectives),
            Figure::LoadsInFlight => machine::loads_in_flight(&self.code),
        }
    }
}

/// One kernel for one target.
pub struct Row {
    /// The set that its kernel is in.
    pub set: Set,
    pub(crate) plan: &'static Plan,
    pub(crate) sm: u32,
    /// The first one, two or three of [`Build::ALL`].
    pub(crate) builds: Vec<Counts>,
}

impl Row {
    /// The kernel's name, with the variant that Warpsmith's build ran.
    pub(crate) fn name(&self) -> String {
        let entry = &self.builds[Build::Ours as usize].entry;
        format!("{}{}", self.plan.name, entry.find('$').map_or("", |start| &entry[start..]))
    }

    pub(crate) fn get(&self, build: Build, figure: Figure) -> Option<u64> {
        self.builds.get(build as usize).map(|counts| counts.get(figure))
    }

    /// A build's count divided by nvcc's.
    pub(crate) fn ratio(&self, build: Build, figure: Figure) -> Option<f64> {
        Some(self.get(build, figure)? as f64 / self.get(Build::Nvcc, figure)? as f64)
    }
}
