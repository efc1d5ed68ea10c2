//! Watching the pipeline: its printed order, dumps of the IR, and times.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Named;
use crate::llvm::Ir;
use crate::support::error::Result;
use crate::support::stopwatch::Stopwatch;
use crate::support::system::{files, tell_user};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum When {
    Before,
    After,
}

impl When {
    pub const fn word(self) -> &'static str {
        match self {
            Self::Before => "before",
            Self::After => "after",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub dumps: Vec<(When, Named)>,
    pub print: bool,
    pub time: bool,
    /// In the builder, what the user chose. For a worker, this crate's folder, which has one for each target.
    pub folder: PathBuf,
}

impl Observation {
    pub fn wants(&self, when: When, name: &str) -> bool {
        self.dumps.iter().any(|(wanted, at)| *wanted == when && at.name == name)
    }

    pub fn is_active(&self) -> bool {
        self.print || self.time || !self.dumps.is_empty()
    }

    /// Dumps the program at a step that the targets may share. The file is named after that of the bitcode.
    pub fn dump_shared(&self, when: When, name: &str, ir: &Ir, bitcode: &Path) -> Result<()> {
        if !self.wants(when, name) {
            return Ok(());
        }
        let program = bitcode.file_stem().unwrap_or_default().to_string_lossy();
        files::create_dir(&self.folder)?;
        files::write(&self.folder.join(format!("000-{}-{name}-{program}.ll", when.word())), ir.text())
    }

    /// Reports the times of the stages that run once.
    pub fn report_build(&self, stopwatch: &Stopwatch) -> Result<()> {
        if self.time {
            let name = self.folder.file_name().unwrap_or_default().to_string_lossy();
            tell_user(&stopwatch.report(&format!("times for {name}"), &self.folder)?);
        }
        Ok(())
    }
}
