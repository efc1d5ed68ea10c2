//! What a build gives those who tune: a report, an error for spills, and cubins. None of it changes the PTX.

pub mod ptxas;
pub mod report;

use std::path::Path;

use ptxas::Ptxas;
use report::Report;

use crate::builder::Kernels;
use crate::emit::Image;
use crate::error::{Error, Result};
use crate::extend::tell_user;
use crate::system::env;
use crate::system::watch::Watch;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    report: bool,
    deny_spills: bool,
    cubins: bool,
}

impl Kernels {
    /// Whether to report on each kernel for each target: its shared and local memory and the bounds checks that remain,
    /// and where `ptxas` is found, its registers, spills and occupancy.
    ///
    /// Cargo shows the report as warnings. It is also in `report.txt` beside the PTX, and in
    /// [`Output::report`](crate::Output::report). The variable `WARPSMITH_REPORT`, `on` or `off`, wins over this.
    pub fn report(mut self, enabled: bool) -> Self {
        self.tuning.report = enabled;
        self
    }

    /// Whether a kernel that spills registers to local memory is an error. It needs `ptxas`.
    pub fn deny_spills(mut self, deny: bool) -> Self {
        self.tuning.deny_spills = deny;
        self
    }

    /// Whether to embed machine code beside the PTX, so that the driver compiles nothing on a GPU of a target's own
    /// generation. It needs `ptxas`.
    pub fn cubins(mut self, embed: bool) -> Self {
        self.tuning.cubins = embed;
        self
    }
}

/// The settings as they hold for one build, with the tool for them.
pub struct Tuner {
    tuning: Tuning,
    ptxas: Option<Ptxas>,
}

impl Tuner {
    /// Fails before anything is compiled, if `ptxas` is needed and missing.
    pub fn new(mut tuning: Tuning, watch: &mut Watch) -> Result<Self> {
        watch.variable(env::REPORT);
        if env::path(env::REPORT).is_some() {
            tuning.report = env::is_on(env::REPORT);
        }
        let ptxas = (tuning.report || tuning.needs_ptxas().is_some()).then(|| Ptxas::find(watch)).flatten();
        match (&ptxas, tuning.needs_ptxas()) {
            (None, Some(setting)) => Err(Ptxas::missing(setting)),
            _ => Ok(Self { tuning, ptxas }),
        }
    }

    /// Whether the workers are to gather [`Facts`](report::Facts).
    pub fn wants_facts(&self) -> bool {
        self.tuning.report || self.tuning.deny_spills
    }

    /// Leaves an assembly in the images whose cubin is to be embedded. Returns the report, if one was asked for.
    pub fn inspect(&self, crate_name: &str, images: &mut [Image], work_dir: &Path) -> Result<Option<Report>> {
        let gap = match &self.ptxas {
            Some(ptxas) => ptxas.assemble_all(images, work_dir)?,
            None => Some("`ptxas` was not found on the PATH or under CUDA_HOME".to_owned()),
        };
        if let (Some(gap), Some(setting)) = (&gap, self.tuning.needs_ptxas()) {
            if images.iter().all(|image| image.assembly.is_none()) {
                let help = "use a CUDA toolkit that knows one of the targets, or remove the setting";
                return Err(Error::setting(format!("{setting} can do nothing: {gap}"), help));
            }
            tell_user(&format!("{gap}, so there {setting} does nothing"));
        }

        let report = Report::new(crate_name, images, gap);
        if self.tuning.report {
            tell_user(&report.to_string());
        }
        if self.tuning.deny_spills {
            report::deny_spills(&report)?;
        }
        if !self.tuning.cubins {
            images.iter_mut().for_each(|image| image.assembly = None);
        }
        Ok(self.tuning.report.then_some(report))
    }
}

impl Tuning {
    /// The settings that cannot do without it.
    fn needs_ptxas(self) -> Option<&'static str> {
        match (self.cubins, self.deny_spills) {
            (true, true) => Some("`.cubins()` with `.deny_spills()`"),
            (true, false) => Some("`.cubins()`"),
            (false, true) => Some("`.deny_spills()`"),
            (false, false) => None,
        }
    }
}
