//! What validation can find, and how it is put to the user.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use warpsmith_ptx::{Target, USUAL_SHARED_BYTES, Version};

use crate::analysis::Site;
use crate::support::error::diagnostic::{Diagnostic, list};
use crate::support::wire;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Problem {
    Undefined {
        name: String,
    },
    NotFromLibdevice {
        name: String,
        is_linked: bool,
    },
    Unsupported {
        what: String,
        /// The targets that have it.
        needs: String,
        /// The name of a feature of just those targets.
        feature: Option<String>,
        /// The first of them, if all later targets are among them.
        min_sm: Option<u32>,
    },
    /// A `shfl` or a `vote` in the form that PTX has dropped.
    LacksSync {
        what: String,
    },
    MalformedAssembly {
        cause: String,
        line: String,
    },
    PtxTooOld {
        what: String,
        #[serde(with = "wire")]
        needed: Version,
        #[serde(with = "wire")]
        asked: Version,
    },
    ReflectionOff,
    ReflectKeyUnknown,
    UnrollWithoutLoop,
    SharedMemory {
        bytes: u64,
        limit: u64,
    },
    ConstantMemory {
        bytes: u64,
        limit: u64,
        largest: String,
    },
    Parameters {
        bytes: u64,
        limit: u64,
    },
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub site: Site,
    pub problem: Problem,
}

/// One diagnostic for each problem, in source order, however many targets and kernels have it.
pub fn diagnose(findings: Vec<(Finding, Target)>) -> Vec<Diagnostic> {
    let mut merged = BTreeMap::<Finding, BTreeSet<Target>>::new();
    for (finding, target) in findings {
        merged.entry(finding).or_default().insert(target);
    }
    // Each kernel has its own copy of a function, and so of its problems.
    let mut distinct = Vec::<(Finding, BTreeSet<Target>)>::new();
    for (finding, targets) in merged {
        let at = &finding.site.location;
        let mut here = distinct.iter().rev().take_while(|(told, _)| at.is_some() && told.site.location == *at);
        if !here.any(|(told, told_for)| told.problem == finding.problem && *told_for == targets) {
            distinct.push((finding, targets));
        }
    }
    distinct.into_iter().map(|(finding, targets)| finding.into_diagnostic(&list(targets))).collect()
}

impl Finding {
    fn into_diagnostic(self, targets: &str) -> Diagnostic {
        let mut notes = vec![self.site.chain];
        if !matches!(self.problem, Problem::Unsupported { .. }) {
            notes.push(format!("when building for {targets}"));
        }
        let (message, help) = match self.problem {
            Problem::Undefined { name } if name.starts_with("__enzyme_") => (
                format!("`{name}` is used on the GPU, but no plugin has replaced it"),
                "differentiate with `warpsmith_device::ad` and `Plugin::enzyme`; a plugin that offers only a pass by name also \
                    needs `.pass()`"
                    .into(),
            ),
            Problem::Undefined { name } => (
                format!("`{name}` is used on the GPU, but no crate defines it"),
                "define it in Rust, in the kernel crate or a dependency: kernels cannot link to the host's libraries"
                    .into(),
            ),
            Problem::NotFromLibdevice { name, is_linked: false } => (
                format!("`{name}` is used on the GPU, but NVIDIA's libdevice is not linked"),
                "add `.libdevice(true)` in the build script, which needs the CUDA toolkit".into(),
            ),
            Problem::NotFromLibdevice { name, is_linked: true } => (
                format!("`{name}` is used on the GPU, but the toolkit's libdevice has no such function"),
                "check the name in NVIDIA's libdevice User's Guide, or set CUDA_HOME to a newer toolkit".into(),
            ),
            Problem::Unsupported { what, needs, feature, min_sm } => {
                let guards = match (feature, min_sm) {
                    (Some(name), _) => {
                        format!("guard it with `if has_feature!({name:?})`; use `#[kernel(needs = {name:?})]`; or ")
                    }
                    (None, Some(sm)) => {
                        format!(
                            "guard it with `if reflect!(\"__CUDA_ARCH\") >= {sm}0`; use `#[kernel(min_sm = {sm})]`; or "
                        )
                    }
                    (None, None) => String::new(),
                };
                (
                    format!("{what} needs {needs}, but this crate is also built for {targets}"),
                    format!("{guards}build only for targets that have it"),
                )
            }
            Problem::LacksSync { what } => (
                format!("{what} has no `.sync`, which it needs from sm_70 on"),
                "add `.sync` and a mask of the lanes that take part, or call the function in `warp`".into(),
            ),
            Problem::MalformedAssembly { cause, line } => {
                notes.insert(0, format!("at `{line}`"));
                (
                    format!("this inline assembly is not PTX: {cause}"),
                    "write whole statements in each `asm!`, and end each instruction with `;`".into(),
                )
            }
            Problem::PtxTooOld { what, needed, asked } => (
                format!("{what} needs PTX {needed}, but `.ptx_version()` asks for {asked}"),
                "raise the version, or leave it to Warpsmith".into(),
            ),
            Problem::ReflectionOff => (
                "a kernel uses reflection, which `.reflection(false)` has turned off".into(),
                "turn reflection on in the build script, or remove this call".into(),
            ),
            Problem::ReflectKeyUnknown => (
                "the key of this reflection call is not known when compiling".into(),
                "pass a string literal, as in `reflect!(\"KEY\")`".into(),
            ),
            Problem::UnrollWithoutLoop => (
                "`unroll!` is in no loop".into(),
                "put it inside the body of the loop, on a path that goes on to the next iteration".into(),
            ),
            Problem::SharedMemory { bytes, limit } => (
                format!("a kernel uses {bytes} bytes of static shared memory, and the limit is {limit}"),
                if limit > USUAL_SHARED_BYTES.into() {
                    "the largest array or ring is used here; shrink it, as with fewer stages, since a block has no more shared \
                     memory than that; each consumer that stores takes 16 KiB too"
                        .into()
                } else {
                    "the largest array is used here; shrink it, or take it from `dynamic_shared`, which has room for more; \
                     `a` targets such as sm_90a also allow more"
.into()
                },
            ),
            Problem::ConstantMemory { bytes, limit, largest } => (
                format!("the crate uses {bytes} bytes of constant memory, and the limit is {limit}"),
                format!(
                    "make `{largest}`, the largest, `#[global]` instead; a crate that can panic needs 8 bytes for that"
                ),
            ),
            Problem::Parameters { bytes, limit } => (
                format!("a kernel's parameters take {bytes} bytes, and the limit is {limit}"),
                "upload the large value to a buffer, and take it as a slice".into(),
            ),
        };
        Diagnostic { message, location: self.site.location, notes, help }
    }
}
