//! Compares random Rust programs on the host and on the device.

use std::error::Error;
use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::{fmt, fs};

use warpsmith::{Device, Grid};
use warpsmith_build::Kernels;
use warpsmith_random_programs::{self as programs, Input};
use warpsmith_test_support::{on_real_gpu, toolkit};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Programs that are compiled as one crate.
pub struct Batch<'a> {
    /// One for each program.
    pub seeds: Range<u64>,
    /// What to compile for, and to emulate.
    pub target: &'a str,
    /// Whether multiplications and additions may fuse. If so, differences are to be expected.
    pub fma: bool,
}

/// A program whose digest on the device is not the host's.
#[derive(Debug)]
pub struct Difference {
    seed: u64,
    opt_level: u8,
    input: Input,
    host: u64,
    device: u64,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { seed, opt_level, input, host, device } = self;
        write!(
            f,
            "program {seed} at opt-level {opt_level} gives {device:#x}, and {host:#x} on the host, for {input:x?}"
        )
    }
}

impl Batch<'_> {
    /// Runs each program on the host, and on the device at opt-levels 0 and 3. Sources and PTX are left in `folder`.
    ///
    /// # Errors
    /// If a program does not build, `ptxas` refuses it, or the device fails.
    pub fn compare(&self, folder: &Path) -> Result<Vec<Difference>> {
        fs::create_dir_all(folder)?;
        for (name, text) in programs::kernel_crate(self.seeds.clone()) {
            fs::write(folder.join(name), text)?;
        }
        let inputs = programs::inputs();
        let expected = self.run_on_host(folder, &inputs)?;
        let mut differences = Vec::new();
        for opt_level in [0, 3] {
            let found = self.run_on_device(folder, opt_level, &inputs)?;
            for ((seed, host), device) in self.seeds.clone().zip(expected.chunks(inputs.len())).zip(found) {
                let wrong = (0..inputs.len()).find(|&i| host[i] != device[i]);
                differences.extend(wrong.map(|i| Difference {
                    seed,
                    opt_level,
                    input: inputs[i],
                    host: host[i],
                    device: device[i],
                }));
            }
        }
        Ok(differences)
    }

    /// The host's build is not optimized, so that it shares no bug of LLVM's optimizer with the device's.
    fn run_on_host(&self, folder: &Path, inputs: &[Input]) -> Result<Vec<u64>> {
        let main = format!(
            "mod programs;\nconst INPUTS: &[[u64; 8]] = &{inputs:?};\n\
             fn main() {{ for run in programs::PROGRAMS {{\n\
             for input in INPUTS {{ println!(\"{{}}\", run(input)) }} }} }}\n"
        );
        let (source, executable) = (folder.join("host.rs"), folder.join("host"));
        fs::write(&source, main)?;
        let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
        // LLVM's fast instruction selector for x86-64 aborts on some of the programs.
        rustc.arg("-Cllvm-args=-fast-isel=false");
        output(rustc.args(["--edition=2024", "--cap-lints=allow"]).arg(source).arg("-o").arg(&executable))?;
        let digests = output(&mut Command::new(executable))?
            .lines()
            .map(str::parse)
            .collect::<std::result::Result<Vec<_>, _>>()?;
        assert_eq!(digests.len(), self.seeds.clone().count() * inputs.len());
        Ok(digests)
    }

    fn run_on_device(&self, folder: &Path, opt_level: u8, inputs: &[Input]) -> Result<Vec<Vec<u64>>> {
        let kernels = Kernels::at(folder).out_dir(folder).output_name(format!("o{opt_level}"));
        let built = kernels.targets([self.target]).opt_level(opt_level).fma(self.fma).try_compile()?;
        let (target, path) = built.images().next().ok_or("there is no image")?;
        let ptx = fs::read_to_string(&path)?;
        toolkit::check_quickly(&ptx).map_err(|output| format!("ptxas refuses {}:\n{output}", path.display()))?;

        // WARPSMITH_TARGETS may have chosen another target.
        let device = if on_real_gpu() { Device::auto()? } else { Device::emulator(&*target.to_string())? };
        let (module, inputs) = (device.load_ptx(&ptx)?, device.upload(inputs)?);
        let run = |seed| {
            let digests = device.zeros::<u64>(inputs.len())?;
            let (name, grid) = (programs::kernel_name(seed), Grid::new(1, inputs.len() as u32));
            // SAFETY: these are the kernel's two parameters, and each thread has an element of both buffers.
            unsafe { module.launch_raw(&name, grid, &[&inputs.address(), &digests.address()]) }?;
            digests.download()
        };
        let explain = |seed, error| format!("program {seed} fails at opt-level {opt_level}: {error}").into();
        self.seeds.clone().map(|seed| run(seed).map_err(|error| explain(seed, error))).collect()
    }
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
