//! NVIDIA's compiler tools, which judge PTX and count machine instructions without a GPU.
//!
//! Each function panics if its tool is missing or fails. In a test program that `./dev gpu-pack` takes, a test that uses
//! them has `toolkit` in its name, by which the pack leaves it out.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use tempfile::NamedTempFile;
use warpsmith::Bundle;

/// The standard output and the standard error, or else both as the error.
fn try_run(command: &mut Command) -> Result<[String; 2], String> {
    let tool = command.get_program().display().to_string();
    let output =
        command.output().unwrap_or_else(|error| panic!("cannot run {tool}: {error}; `./dev test` installs it"));
    let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    if output.status.success() { Ok([out, errors]) } else { Err(errors + &out) }
}

fn run(command: &mut Command) -> String {
    let [out, _] = try_run(command).unwrap_or_else(|output| panic!("{command:?} failed:\n{output}"));
    out
}

/// The version of `ptxas`, such as `13.0.88`, or `None` if it is not on `PATH`.
pub fn version() -> Option<String> {
    let text = String::from_utf8(Command::new("ptxas").arg("--version").output().ok()?.stdout).ok()?;
    Some(text.split_once(", V")?.1.split_whitespace().next()?.to_owned())
}

/// The PTX that nvcc makes of a CUDA C++ file for a target such as `sm_90`.
pub fn nvcc(source: &Path, target: &str, options: &[&str]) -> String {
    let ptx = NamedTempFile::with_suffix(".ptx").unwrap();
    run(Command::new("nvcc")
        .args(["-ptx", "-O3", "-arch", target])
        .args(options)
        .arg(source)
        .arg("-o")
        .arg(ptx.path()));
    std::fs::read_to_string(ptx.path()).unwrap()
}

/// The machine code for the PTX's own target, or what `ptxas` has against it.
///
/// CUDA 13 generates code from sm_75 up, so older PTX is assembled for that. `None` is for sm_101, which it lacks.
pub fn try_assemble(ptx: &str) -> Result<Option<Cubin>, String> {
    try_assemble_with(ptx, &[])
}

/// What `ptxas` has against a large module, in a fraction of the time: it neither optimizes nor links. So loading the
/// module is what finds an undefined symbol.
pub fn check_quickly(ptx: &str) -> Result<(), String> {
    try_assemble_with(ptx, &["-O0", "--compile-only"]).map(drop)
}

/// Like [`try_assemble`], with options for `ptxas`.
pub fn try_assemble_with(ptx: &str, options: &[&str]) -> Result<Option<Cubin>, String> {
    ptxas("sm", ptx, options)
}

/// For the kind `compute`, `ptxas` generates no code.
fn ptxas(kind: &str, ptx: &str, options: &[&str]) -> Result<Option<Cubin>, String> {
    let directive = ptx.lines().find_map(|line| line.strip_prefix(".target sm_")).expect("PTX has a target");
    let number = directive.split([',', ' ']).next().unwrap_or_default();
    let target = match number.trim_end_matches(['a', 'f']).parse().expect("a target has a number") {
        ..75_u32 => format!("{kind}_75"),
        101 => return Ok(None),
        _ => format!("{kind}_{number}"),
    };
    let (source, cubin) = (NamedTempFile::with_suffix(".ptx").unwrap(), NamedTempFile::with_suffix(".cubin").unwrap());
    std::fs::write(source.path(), ptx).unwrap();
    let log = try_run(
        Command::new("ptxas").args(["-arch", &target]).args(options).arg(source.path()).arg("-o").arg(cubin.path()),
    )?;
    Ok(Some(Cubin { file: cubin, log: log.concat(), kernels: OnceLock::new() }))
}

/// The machine code for the PTX's own target.
pub fn assemble(ptx: &str) -> Cubin {
    try_assemble(ptx)
        .unwrap_or_else(|output| panic!("ptxas refuses the PTX:\n{output}"))
        .expect("ptxas knows the target")
}

/// Asserts that the bundle has images, and that `ptxas` accepts each of them. It optimizes only in a thorough run, since
/// that takes several times as long.
pub fn assert_accepted(bundle: &Bundle) {
    assert_each_image("sm", bundle, if crate::is_thorough() { &[] } else { &["-O0"] });
}

/// The same for a further build of kernels that are assembled once already. Unless the run is thorough, `ptxas` only
/// checks the syntax, the types and what the target has, in a tenth of the time.
pub fn assert_valid(bundle: &Bundle) {
    assert_each_image(if crate::is_thorough() { "sm" } else { "compute" }, bundle, &[]);
}

fn assert_each_image(kind: &str, bundle: &Bundle, options: &[&str]) {
    assert!(!bundle.images().is_empty(), "{} has no image", bundle.crate_name());
    for image in bundle.images() {
        if let Err(output) = ptxas(kind, image.ptx(), options) {
            panic!("ptxas refuses the {} image of {}:\n{output}", image.target(), bundle.crate_name());
        }
    }
}

/// Machine code in a temporary file.
pub struct Cubin {
    file: NamedTempFile,
    /// What `ptxas` printed.
    pub log: String,
    kernels: OnceLock<BTreeMap<String, MachineCode>>,
}

/// One kernel's machine code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MachineCode {
    /// Each instruction's text, without the padding at the end.
    pub instructions: Vec<String>,
    /// Where each of them is, as a branch names it.
    pub addresses: Vec<u64>,
    /// The registers of a thread.
    pub registers: usize,
    /// The bytes of stack of a thread.
    pub stack: usize,
}

impl Cubin {
    /// The kernels by name.
    pub fn kernels(&self) -> BTreeMap<String, MachineCode> {
        self.kernels.get_or_init(|| self.disassemble()).clone()
    }

    /// The names alone, in order. This spares the disassembler, which takes half a second to start.
    pub fn kernel_names(&self) -> Vec<String> {
        self.resources().into_keys().collect()
    }

    fn dump(&self, what: &str) -> String {
        run(Command::new("cuobjdump").arg(what).arg(self.file.path()))
    }

    /// The kernels without their instructions.
    fn resources(&self) -> BTreeMap<String, MachineCode> {
        let mut kernels = BTreeMap::new();
        for usage in self.dump("-res-usage").split("Function ").skip(1) {
            let figure = |key| usage.split_whitespace().find_map(|word| word.strip_prefix(key)?.parse().ok()).unwrap();
            let code = MachineCode { registers: figure("REG:"), stack: figure("STACK:"), ..MachineCode::default() };
            kernels.insert(usage.split(':').next().unwrap().to_owned(), code);
        }
        kernels
    }

    fn disassemble(&self) -> BTreeMap<String, MachineCode> {
        let mut kernels = self.resources();
        for listing in self.dump("-sass").split("Function : ").skip(1) {
            // An instruction stands between its address and its encoding: `/*0080*/ @P0 EXIT ; /* 0x0000 */`.
            let lines = listing.lines().filter_map(|line| {
                let (address, rest) = line.trim_start().strip_prefix("/*")?.split_once("*/")?;
                Some((u64::from_str_radix(address, 16).ok()?, rest.split_once(';')?.0.trim().to_owned()))
            });
            let code = kernels.get_mut(listing.split_whitespace().next().unwrap()).unwrap();
            (code.addresses, code.instructions) = lines.filter(|(_, text)| opcode(text) != "NOP").unzip();
        }
        kernels
    }
}

/// An instruction's name without its predicate and modifiers, such as `LDG`.
pub fn opcode(instruction: &str) -> &str {
    let mnemonic = instruction.split_whitespace().find(|word| !word.starts_with('@')).unwrap_or_default();
    mnemonic.split('.').next().unwrap_or_default()
}

impl MachineCode {
    /// How many instructions have one of these opcodes, such as `LDG`.
    pub fn count(&self, opcodes: &[&str]) -> usize {
        self.instructions.iter().filter(|instruction| opcodes.contains(&opcode(instruction))).count()
    }

    /// The instructions up to the last exit. What follows runs only in a panic, or is a subroutine.
    pub fn up_to_last_exit(&self) -> usize {
        self.instructions.iter().rposition(|instruction| opcode(instruction) == "EXIT").map_or(0, |last| last + 1)
    }
}
