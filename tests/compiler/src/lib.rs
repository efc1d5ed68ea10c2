//! Compiled code with its inputs and the host's results, which any device can be checked against.
//!
//! Nothing here may use the helper: `warpsmith-replay` runs on machines that have no LLVM.

pub mod launches;
pub mod programs;

use std::error::Error;
use std::fmt::Display;
use std::fs;
use std::path::Path;

use miniz_oxide::{deflate, inflate};
use serde::{Deserialize, Serialize};
use warpsmith::{Device, Grid, RawModule};

/// Any error, as a message.
pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Starts a file. Its number changes with the layout of [`Batch`].
const MAGIC: &[u8] = b"warpsmith batch 1\n";
/// What the results start as.
const UNWRITTEN: u64 = 0xdead_beef_0bad_f00d;

/// One module of PTX, and what its kernels must compute.
#[derive(Serialize, Deserialize)]
pub struct Batch {
    /// The options with which `warpsmith-generator` builds it again.
    pub settings: String,
    /// The module.
    pub ptx: String,
    /// The words of each input. A kernel runs as one block, with a thread for each input.
    pub inputs: Vec<Vec<u64>>,
    /// Each takes the address of the inputs, and that of its cases' results, which lie one case after the other.
    pub kernels: Vec<Kernel>,
}

/// An entry of the module.
#[derive(Serialize, Deserialize)]
pub struct Kernel {
    /// Its name in the PTX.
    pub name: String,
    /// What it computes.
    pub cases: Vec<Case>,
}

/// A program or an expression.
#[derive(Serialize, Deserialize)]
pub struct Case {
    /// Its kind and seed, such as `expression 7`.
    pub name: String,
    /// Its source, if that is short.
    pub text: String,
    /// The host's result for each input, or `None` where Rust leaves it open. As signed numbers they take fewer bytes.
    pub expected: Vec<Option<i64>>,
}

impl Batch {
    /// Reads what [`write`](Self::write) wrote.
    ///
    /// # Errors
    /// If the file is missing, damaged or of another kind.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).map_err(|error| format!("cannot read it: {error}"))?;
        let help = "write it with `warpsmith-generator export`";
        let body = bytes.strip_prefix(MAGIC).ok_or(format!("it is not a batch of this version; {help}"))?;
        let damaged = |error: &dyn Display| format!("it is damaged ({error}); {help}");
        let body = inflate::decompress_to_vec_zlib(body).map_err(|error| damaged(&error))?;
        let batch: Self = postcard::from_bytes(&body).map_err(|error| damaged(&error))?;
        let is_whole = batch.cases().all(|case| case.expected.len() == batch.inputs.len());
        if !is_whole || batch.inputs.is_empty() || batch.cases().next().is_none() {
            return Err(format!("it lacks cases or results; {help}").into());
        }
        Ok(batch)
    }

    /// Writes one self-contained file.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write(&self, path: &Path) -> Result<()> {
        let body = postcard::to_extend(self, Vec::new()).map_err(|error| error.to_string())?;
        let bytes = [MAGIC, &deflate::compress_to_vec_zlib(&body, 4)].concat();
        Ok(fs::write(path, bytes).map_err(|error| format!("cannot write {}: {error}", path.display()))?)
    }

    /// The cases of all kernels.
    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.kernels.iter().flat_map(|kernel| &kernel.cases)
    }

    /// Runs every kernel, and passes a report of each case that differs to `report` as soon as it is found.
    ///
    /// # Errors
    /// If the module does not load, or a kernel fails.
    ///
    /// # Safety
    /// The kernels keep to the parameters and buffers that [`kernels`](Self::kernels) describes.
    pub unsafe fn run(&self, device: &Device, mut report: impl FnMut(String)) -> Result<()> {
        let module = device.load_ptx(&self.ptx)?;
        for kernel in &self.kernels {
            // SAFETY: as the caller promises.
            let results = unsafe { self.launch(&module, kernel) }
                .map_err(|error| format!("the kernel `{}` fails with {}: {error}", kernel.name, self.settings))?;
            let cases = kernel.cases.iter().zip(results.chunks(self.inputs.len()));
            cases.filter_map(|(case, found)| self.difference(case, found)).for_each(&mut report);
        }
        Ok(())
    }

    /// # Safety
    /// As for [`run`](Self::run).
    unsafe fn launch(&self, module: &RawModule, kernel: &Kernel) -> warpsmith::Result<Vec<u64>> {
        let inputs = module.device().upload(&self.inputs.concat())?;
        let results = module.device().upload(&vec![UNWRITTEN; kernel.cases.len() * self.inputs.len()])?;
        let grid = Grid::new(1, self.inputs.len() as u32);
        // SAFETY: these are the kernel's two parameters, and each thread has its part of both buffers.
        unsafe { module.launch_raw(&kernel.name, grid, &[&inputs.address(), &results.address()]) }?;
        results.download()
    }

    fn difference(&self, case: &Case, found: &[u64]) -> Option<String> {
        let expected = |input: usize| case.expected[input].map(i64::cast_unsigned);
        let mut wrong =
            (0..found.len()).filter_map(|input| Some((input, expected(input).filter(|&it| it != found[input])?)));
        let ((input, host), Case { name, text, .. }) = (wrong.next()?, case);
        let words = self.inputs[input].iter().enumerate().map(|(index, word)| (format!("input[{index}]"), word));
        let used = words.filter(|(name, _)| text.is_empty() || text.contains(name));
        let used = String::from_iter(used.map(|(name, word)| format!(", {name} = {word:#x}")));
        let (settings, device, count) = (&self.settings, found[input], 1 + wrong.count());
        let report = format!(
            "{name} with {settings} gives {device:#x}, and {host:#x} on the host, for thread = {input}{used}; \
             it differs for {count} of {} inputs\n    {text}",
            found.len()
        );
        Some(report.trim_end().to_owned())
    }
}
