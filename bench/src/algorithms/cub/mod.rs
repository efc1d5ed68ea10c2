//! CUB's device-wide calls, on the emulator or on a GPU.
//!
//! Each family of calls is a shared library that holds CUB's own host code, its PTX, and a replacement for the CUDA
//! runtime. So CUB chooses its tuning and its grids as it does in any program, and needs no runtime of NVIDIA's.

mod compile;
mod host;

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, thread};

use libloading::Library;
use warpsmith::{Buffer, Device, RawModule};
use warpsmith_ptx::{EntrySignature, occupancy, syntax};

pub use self::compile::Family;
use self::host::{Context, Host};
use super::cases::Case;
use super::code::{self, Code};
use crate::compare::Result;
use crate::compare::timing::Mode;

/// The architectures of the GPU pack's libraries. A GPU takes the newest that it can run.
const PACKED_TARGETS: [u32; 4] = [75, 80, 90, 100];
/// That of the stand-in driver's GPU.
const REHEARSED_TARGETS: [u32; 1] = [90];

/// A library's replacement for the runtime keeps its state in globals.
static TURN: Mutex<()> = Mutex::new(());

/// `Call` of `interface.h`.
#[derive(Default)]
#[repr(C)]
pub struct Call {
    pub scratch: u64,
    pub scratch_bytes: usize,
    pub inputs: [u64; 2],
    pub outputs: [u64; 2],
    pub spares: [u64; 2],
    pub count: u64,
    pub len: c_int,
    pub parts: c_int,
    pub is_swapped: bool,
}

/// One family's library, with its PTX loaded on a device.
pub struct Cub {
    library: Library,
    path: PathBuf,
    /// The architecture that it was compiled and tuned for.
    pub sm: u32,
    pub ptx: String,
    module: RawModule,
    parameter_sizes: BTreeMap<String, Vec<usize>>,
    /// What CUB is told, and sizes some grids by.
    pub multiprocessors: u32,
}

impl Cub {
    /// Takes the library from a folder that [`export`] has filled, or else compiles it for the device.
    pub fn open(device: &Device, family: Family, folder: Option<&Path>) -> Result<Self> {
        let gpu = device.compute_capability().sm();
        let (sm, path) = match folder {
            None => (gpu, compile::library(family, gpu)?),
            Some(folder) => {
                let mut all = (0..=gpu).rev().map(|sm| (sm, folder.join(family.file_name(sm))));
                let missing = || format!("{} lacks CUB's {} for sm_{gpu}", folder.display(), family.name);
                all.find(|(_, path)| path.exists()).ok_or_else(missing)?
            }
        };
        // SAFETY: the library is built from `bench/cuda/algorithms`, whose constructors only register the kernels.
        let library = unsafe { Library::new(&path) }.map_err(|error| format!("{}: {error:?}", path.display()))?;
        // SAFETY: `runtime.cpp` defines the function so.
        let ptx = unsafe { library.get::<unsafe extern "C" fn() -> *const c_char>("module_ptx")?() };
        if ptx.is_null() {
            return Err(format!("{} holds no PTX as text", path.display()).into());
        }
        // SAFETY: it is a C string in the library, which is loaded.
        let ptx = unsafe { CStr::from_ptr(ptx) }.to_str()?.to_owned();
        let mut parameter_sizes = BTreeMap::new();
        for EntrySignature { name, parameters, .. } in syntax::entries(&ptx)?.iter().filter_map(EntrySignature::of) {
            parameter_sizes.insert(name, parameters.iter().map(|&(size, _)| size as usize).collect());
        }
        let (module, multiprocessors) = (device.load_ptx(&ptx)?, device.properties().multiprocessors);
        Ok(Self { library, path, sm, ptx, module, parameter_sizes, multiprocessors })
    }

    /// Starts a case's work on the default stream. If `call.scratch` is 0, it only sets `call.scratch_bytes`.
    ///
    /// # Safety
    /// The arrays of `call` are as long as the case needs, and are used on the default stream alone. `call.scratch` is 0
    /// or the address of `scratch`.
    pub unsafe fn call(&self, case: &str, call: &mut Call, scratch: &mut Buffer<u8>) -> Result<()> {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let mut context = Context { cub: self, scratch, result: Ok(()) };
        let host = context.host();
        // SAFETY: `runtime.cpp` and `CASE` define the functions so. The library uses `host` only during the second call.
        let status = unsafe {
            self.library.get::<unsafe extern "C" fn(*const Host)>("set_host")?(&host);
            self.library.get::<unsafe extern "C" fn(&mut Call) -> c_int>(case)?(call)
        };
        context.result?;
        if status == 0 { Ok(()) } else { Err(format!("CUB returned the `cudaError_t` {status}").into()) }
    }

    /// What `ptxas` makes of an entry. It is kept beside the library.
    pub fn code(&self, entry: &str) -> Result<Code> {
        let file = self.path.with_extension("json");
        let saved = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let mut known: BTreeMap<String, Code> = saved.unwrap_or_default();
        if !known.contains_key(entry) {
            known.extend(code::assemble(&self.ptx, [entry].into())?);
            fs::write(&file, serde_json::to_vec(&known)?)?;
        }
        Ok(known.remove(entry).ok_or_else(|| format!("ptxas made nothing of `{entry}`"))?)
    }

    /// The emulator allocates no registers, so for it `ptxas` says how many an entry takes.
    fn resident_blocks(&self, entry: &str, threads: u32, dynamic_bytes: u32) -> Result<u32> {
        let properties = self.module.properties(entry)?;
        let registers = properties.registers.map_or_else(|| self.code(entry).map(|code| code.registers), Ok)?;
        let sm = self.module.device().compute_capability().sm();
        let resident = occupancy(sm, threads, registers, properties.static_shared_bytes + dynamic_bytes);
        Ok(resident.ok_or_else(|| format!("the occupancy of sm_{sm} is unknown"))?.blocks)
    }
}

/// Fills a folder with the libraries of these cases, for a machine that has no nvcc.
pub fn export(cases: &[&Case], mode: Mode, folder: &Path) -> Result<()> {
    let targets = if mode == Mode::Full { &PACKED_TARGETS[..] } else { &REHEARSED_TARGETS };
    fs::create_dir_all(folder)?;
    let export_for = |sm| -> Result<()> {
        for family in cases.chunk_by(|a, b| a.family() == b.family()).map(|cases| cases[0].family()) {
            fs::copy(compile::library(family, sm)?, folder.join(family.file_name(sm)))?;
        }
        Ok(())
    };
    thread::scope(|scope| {
        let start = |&sm| scope.spawn(move || export_for(sm).map_err(|error| error.to_string()));
        let threads = Vec::from_iter(targets.iter().map(start));
        threads.into_iter().try_for_each(|thread| Ok(thread.join().map_err(|_| "a compilation panicked")??))
    })
}
