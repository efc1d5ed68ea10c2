//! What a build is asked to do. The builder fills one [`Job`], and nothing changes it after that.

mod compilation;
mod device_code;
mod extensions;
pub mod llvm_options;
pub mod nvptx;
mod observation;
mod pass;
mod plugin;
mod settings;

use std::path::PathBuf;

pub use compilation::Compilation;
pub use device_code::{DeviceCode, Foreign};
use extensions::Only;
pub use extensions::{Additions, Extensions, Named};
pub use nvptx::{Division, Nvptx, SquareRoot};
pub use observation::{Observation, When};
pub use pass::{Body, ExtensionPoint, ModulePass, Pass, PassResult, UserPass};
pub use plugin::{Enzyme, Host, Hosting, Plugin, Polly};
pub use settings::Settings;

#[derive(Clone, Debug)]
pub struct Job {
    pub request: Request,
    /// Lists as the user wrote them.
    pub targets: Option<Vec<String>>,
    pub settings: Settings,
    pub extensions: Extensions,
    pub assembly: AssemblyOptions,
    pub output_name: Option<String>,
    pub out_dir: Option<PathBuf>,
}

impl Job {
    pub fn new(source: Source) -> Self {
        let request = Request { source, features: Vec::new(), inherit_features: true };
        let (targets, settings, extensions, assembly, output_name, out_dir) = Default::default();
        Self { request, targets, settings, extensions, assembly, output_name, out_dir }
    }
}

/// Where the kernel crate is.
#[derive(Clone, Debug)]
pub enum Source {
    Dependency(String),
    Folder(PathBuf),
}

/// The kernel crate, and the Cargo features to build it with.
#[derive(Clone, Debug)]
pub struct Request {
    pub source: Source,
    pub features: Vec<String>,
    pub inherit_features: bool,
}

/// What is wanted of `ptxas`. None of it changes the PTX.
#[derive(Clone, Copy, Debug, Default)]
pub struct AssemblyOptions {
    pub report: bool,
    pub deny_spills: bool,
    pub cubins: bool,
}

impl AssemblyOptions {
    /// The settings that cannot do without `ptxas`.
    pub fn needs_ptxas(self) -> Option<&'static str> {
        match (self.cubins, self.deny_spills) {
            (true, true) => Some("`.cubins()` with `.deny_spills()`"),
            (true, false) => Some("`.cubins()`"),
            (false, true) => Some("`.deny_spills()`"),
            (false, false) => None,
        }
    }
}
