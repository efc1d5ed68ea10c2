//! Runs the same Rust on the host and on the device, and compares the results.

mod atomics;
mod back_end;
mod compare;
mod faults;
mod inputs;
mod reports;

use std::sync::OnceLock;

use compare::Expected;
use execution_kernels::differential::{self as kernels, Case};
use libtest_mimic::{Arguments, Failed, Trial};
use warpsmith::{Bundle, Module, include_kernels};
use warpsmith_test_support::{devices, on_real_gpu, toolkit};

/// For the cases that recurse, among them sorting and formatting.
const STACK_BYTES: usize = 16 << 10;

/// One feature of the differential kernels.
struct Part {
    name: &'static str,
    cases: &'static [&'static [Case]],
    /// By opt-level.
    bundles: [(u8, Bundle); 2],
    audited: Bundle,
    modules: OnceLock<Vec<(String, Module)>>,
}

macro_rules! part {
    ($name:literal, $o0:ident, $o3:ident, $audited:ident: $($module:ident),*) => {
        Part {
            name: $name,
            cases: &[$(kernels::$module::CASES),*],
            bundles: [(0, include_kernels!($o0)), (3, include_kernels!($o3))],
            audited: include_kernels!($audited),
            modules: OnceLock::new(),
        }
    };
}

static INTEGERS: Part = part!("integers", integers_o0, integers_o3, integers_audited: integers);
static FLOATS: Part = part!("floats", floats_o0, floats_o3, floats_audited: floats);
static CALLS: Part = part!("calls", calls_o0, calls_o3, calls_audited: calls);
static MEMORY: Part = part!("memory", memory_o0, memory_o3, memory_audited: memory, statics);
static TEXT: Part = part!("text", text_o0, text_o3, text_audited: text);
static ATOMICS: Part = part!("atomics", atomics_o0, atomics_o3, atomics_audited: atomics);
static LIBRARIES: Part = part!("libraries", libraries_o0, libraries_o3, libraries_audited: libraries);
static REPORTS: Part = part!("reports", reports_o0, reports_o3, reports_audited: reports);

impl Part {
    /// The part at each opt-level on each device, with words that say which.
    fn modules(&self) -> &[(String, Module)] {
        self.modules.get_or_init(|| {
            let mut modules = Vec::new();
            for (level, bundle) in &self.bundles {
                // A device that is newer than the last image would only repeat its run.
                for device in devices().into_iter().take(bundle.images().len()) {
                    device.set_stack_size(STACK_BYTES).unwrap();
                    let module = device.load(bundle).unwrap_or_else(|error| panic!("opt-level {level}: {error}"));
                    modules.push((format!("{} at opt-level {level}", module.target()), module));
                }
            }
            // The audit is of the compiler's proofs, and needs no time on a card.
            if !on_real_gpu() {
                let device = devices().remove(0);
                device.set_stack_size(STACK_BYTES).unwrap();
                modules.push(("the audit build".into(), device.load(&self.audited).unwrap()));
            }
            modules
        })
    }

    fn compare(&self, expected: &Expected) -> Result<(), Failed> {
        let mut report = String::new();
        // Each finding is also printed at once, so that a run that is cut short still tells what it found.
        let mut note = |finding: String| {
            eprintln!("{}::{}: {finding}", self.name, expected.name());
            report += &(finding + "\n");
        };
        for (build, module) in self.modules() {
            match expected.differences(module) {
                Ok(all) => all.iter().for_each(|(expression, how)| note(format!("{build}: `{expression}` is {how}"))),
                Err(error) => note(format!("{build}: {error}")),
            }
        }
        if report.is_empty() { Ok(()) } else { Err(report.into()) }
    }
}

fn assemble(level: u8, bundle: &Bundle) -> Result<(), Failed> {
    if level == 0 {
        toolkit::assert_valid(bundle);
        return Ok(());
    }
    assert!(!bundle.images().is_empty());
    for image in bundle.images() {
        toolkit::check_quickly(image.ptx()).map_err(|output| format!("{}: {output}", image.target()))?;
    }
    Ok(())
}

fn main() {
    let mut trials = Vec::new();
    for part in [&INTEGERS, &FLOATS, &CALLS, &MEMORY, &TEXT, &ATOMICS, &LIBRARIES, &REPORTS] {
        for case in part.cases.iter().copied().flatten() {
            let run = || part.compare(&Expected::of(case, inputs::inputs(case.domain)));
            trials.push(Trial::test(format!("{}::{}", part.name, case.name), run));
        }
        for (level, bundle) in &part.bundles {
            trials.push(Trial::test(format!("{}::toolkit_accepts_opt_level_{level}", part.name), || {
                assemble(*level, bundle)
            }));
        }
    }
    trials.extend(atomics::trials());
    trials.extend(back_end::trials());
    trials.extend(faults::trials());
    trials.extend(reports::trials());
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
