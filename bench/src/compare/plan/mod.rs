//! What is measured: each kernel, its sizes, and its place in the means.

mod natural;
mod pairs;
mod twins;
mod unseen;

use crate::compare::Result;
use crate::twins::{Case, Suite};

/// The kernels that share a crate or a purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Set {
    /// The reference kernels and their safe twins.
    Twins,
    /// The plain kernels, which have no contract.
    Pairs,
    /// Safe kernels as a newcomer writes them, beside C++ with 32-bit indices.
    Natural,
    /// More of those, which work on the compiler must not look at. They show how well it generalizes.
    Unseen,
}

impl Set {
    /// In the order of the tables.
    pub const ALL: [Self; 4] = [Self::Twins, Self::Pairs, Self::Natural, Self::Unseen];

    pub(crate) fn title(self) -> &'static str {
        ["Reference kernels", "Plain kernels", "Natural kernels", "Unseen kernels"][self as usize]
    }

    /// The set's builds and cases.
    pub fn suite(self) -> Suite {
        use crate::natural::{seen_suite, unseen_suite};
        [crate::twins::suite, crate::pairs::suite, seen_suite, unseen_suite][self as usize]()
    }

    /// One for each case.
    pub fn plans(self) -> &'static [Plan] {
        [twins::PLANS, pairs::PLANS, natural::PLANS, unseen::PLANS][self as usize]
    }
}

/// Some of the kernels. The default is all but the unseen ones.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Choice {
    /// Only the kernels whose names start with one of these
    #[arg(short, long = "kernel", value_name = "NAME", value_delimiter = ',')]
    kernels: Vec<String>,
    /// Only this set
    #[arg(short, long)]
    set: Option<Set>,
    #[arg(skip)]
    with_unseen: bool,
}

impl Choice {
    /// Also takes the unseen kernels where no set is named.
    pub fn with_unseen(self) -> Self {
        Self { with_unseen: true, ..self }
    }

    /// Each set that has a chosen kernel, with those kernels.
    pub(crate) fn plans(&self) -> Result<Vec<(Set, Vec<&'static Plan>)>> {
        let is_wanted = |&set: &Set| self.set.map_or(set != Set::Unseen || self.with_unseen, |only| only == set);
        let sets = Set::ALL.into_iter().filter(is_wanted);
        let names = Vec::from_iter(sets.clone().flat_map(Set::plans).map(|plan| plan.name));
        if let Some(word) = self.kernels.iter().find(|&word| !names.iter().any(|name| name.starts_with(word))) {
            return Err(format!("no kernel's name starts with `{word}`; there are {}", names.join(", ")).into());
        }
        let is_chosen =
            |plan: &&Plan| self.kernels.is_empty() || self.kernels.iter().any(|word| plan.name.starts_with(word));
        let chosen = sets.map(|set| (set, Vec::from_iter(set.plans().iter().filter(is_chosen))));
        Ok(chosen.filter(|(_, plans)| !plans.is_empty()).collect())
    }
}

/// What bounds a kernel's time, and how much of that a size needs.
#[derive(Clone, Copy)]
pub(crate) enum Work {
    /// Each byte of input and output, moved once.
    Bytes(fn(&[f64]) -> f64),
    /// Operations on `f32`, where a fused multiply-add is two.
    Flops(fn(&[f64]) -> f64),
    /// The same on tensor cores.
    TensorFlops(fn(&[f64]) -> f64),
}

/// How one case is measured.
pub struct Plan {
    /// The case's name.
    pub name: &'static str,
    /// Its share of one kernel in a mean. At 0 it is only shown.
    pub(crate) weight: f64,
    /// Whether it is element-wise on 8- or 16-bit types, where a thread for each element wastes most of an access.
    pub(crate) is_narrow: bool,
    pub(crate) block_threads: u32,
    /// Few blocks, for the emulator, with loops as long as in real use.
    pub(crate) count_size: &'static [u32],
    /// For a GPU: some hundred megabytes.
    pub(crate) time_size: &'static [u32],
    pub(crate) work: Work,
}

impl Plan {
    pub(crate) fn case<'a>(&self, cases: &'a [Case]) -> &'a Case {
        cases.iter().find(|case| case.name == self.name).expect("each plan has a case")
    }
}

const fn plan(name: &'static str, count_size: &'static [u32], time_size: &'static [u32], work: Work) -> Plan {
    Plan { name, weight: 1.0, is_narrow: false, block_threads: 256, count_size, time_size, work }
}

/// An element-wise kernel on 8- or 16-bit types, whose size is its number of elements.
const fn narrow(name: &'static str, work: Work) -> Plan {
    Plan { is_narrow: true, ..plan(name, &[1 << 16], &[1 << 27], work) }
}

fn volume(size: &[f64]) -> f64 {
    size.iter().product()
}

#[test]
fn each_case_has_a_plan_with_sizes_of_its_kind() {
    for set in Set::ALL {
        let cases = (set.suite().cases)();
        let of_plans = set.plans().iter().map(|plan| (plan.name, plan.count_size.len(), plan.time_size.len()));
        let of_cases = cases.iter().map(|case| (case.name, case.dimensions.len(), case.dimensions.len()));
        assert_eq!(Vec::from_iter(of_plans), Vec::from_iter(of_cases));
    }
    assert_eq!(twins::PLANS.iter().map(|plan| plan.weight).sum::<f64>(), 17.0);
}

#[test]
fn the_unseen_kernels_are_chosen_only_on_request() {
    let sets = |choice: Choice| Vec::from_iter(choice.plans().unwrap().into_iter().map(|(set, _)| set));
    assert_eq!(sets(Choice::default()), [Set::Twins, Set::Pairs, Set::Natural]);
    assert_eq!(sets(Choice::default().with_unseen()), Set::ALL);
    assert_eq!(sets(Choice { set: Some(Set::Unseen), ..Choice::default() }), [Set::Unseen]);
    let error = Choice { kernels: vec!["?".into()], ..Choice::default() }.plans().err().unwrap().to_string();
    assert!(unseen::PLANS.iter().all(|plan| !error.contains(plan.name)));
}
