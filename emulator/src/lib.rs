//! Runs NVIDIA PTX on the CPU and checks it.
//!
//! A [`Device`] models one GPU architecture and owns its memory. It loads PTX text into a [`Module`], whose
//! [`Kernel`]s are launched synchronously. What would be undefined on a GPU, such as an access past the end of a
//! buffer, is a [`Fault`] that names the thread and the line of PTX.
//!
//! ```
//! use warpsmith_emulator::{Device, Launch};
//!
//! let device = Device::new(80)?;
//! let module = device.load(
//!     ".version 7.0
//!      .target sm_80
//!      .address_size 64
//!      .visible .entry count(.param .u64 total) {
//!          .reg .u64 address;
//!          ld.param.u64 address, [total];
//!          red.global.add.u32 [address], 1;
//!      }",
//! )?;
//! let total = device.alloc(4)?;
//! device.fill(total, &[0], 4)?;
//!
//! let launch = Launch { grid: [3, 1, 1], block: [100, 1, 1], shared_bytes: 0 };
//! module.kernel("count").expect("it is defined above").launch(&launch, &total.to_le_bytes())?;
//!
//! let mut bytes = [0; 4];
//! device.read(total, &mut bytes)?;
//! assert_eq!(u32::from_le_bytes(bytes), 300);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![allow(dead_code)]

mod device;
mod error;
mod limits;
mod memory;
mod module;
mod target;

pub use device::{Device, Options, Printer};
pub use error::{Fault, FaultKind, LaunchError, LoadError, LoadErrorKind, MemoryError, UnknownArchitecture};
pub use limits::Limits;
pub use module::{Counters, Kernel, Launch, Module, Param, Variable};
pub use target::{PtxVersion, Target, TargetKind};

#[cfg(not(all(target_endian = "little", target_pointer_width = "64")))]
compile_error!("the emulator shares memory with its host, which must therefore be 64-bit and little-endian");

// The decoder and the executor are not written yet: until they are, every module is refused.
#[allow(dead_code)]
mod program {
    pub struct Program {
        pub version: crate::PtxVersion,
        pub target: crate::Target,
        pub entries: Vec<Entry>,
        pub variables: std::collections::HashMap<String, crate::Variable>,
    }
    pub struct Entry {
        pub name: String,
        pub params: Vec<crate::Param>,
        pub static_shared_bytes: u32,
        pub max_threads: Option<[u32; 3]>,
        pub required_threads: Option<[u32; 3]>,
    }
    impl Entry {
        pub fn param_bytes(&self) -> usize {
            self.params.last().map_or(0, |param| param.offset + param.size)
        }
    }
}
mod decode {
    pub fn load(_: &crate::Device, _: &str) -> Result<crate::program::Program, crate::LoadError> {
        Err(crate::LoadError::new(crate::LoadErrorKind::Unsupported, 1, "the emulator cannot decode PTX yet"))
    }
}
mod exec {
    use crate::{Counters, Launch, LaunchError, program::*};
    pub fn validate(_: &Program, _: &Entry, _: &Launch) -> Result<(), LaunchError> {
        unreachable!("no module loads")
    }
    pub fn launch(_: &Program, _: &Entry, _: &Launch, _: &[u8]) -> Result<Counters, LaunchError> {
        unreachable!("no module loads")
    }
}
