//! Runs Enzyme, in the installed LLVM's `opt`.

use std::process::Command;

use super::super::refusal;
use super::super::region::Region;
use super::idle;
use super::outline::{ENTRY, Outline};
use crate::job::{Compilation, Enzyme};
use crate::llvm::{self, Ir, Linkage, Value};
use crate::passes::context::PassContext;
use crate::support::error::{Error, Result};
use crate::support::system::{files, toolchain};

const OPTIONS: [&str; 6] = [
    // It would fill the tape ahead of a loop, and so read ahead of the loop's bounds checks.
    "-enzyme-loop-invariant-cache=0",
    // It would go back through one round of a loop that it takes for constant, on a path that was never taken.
    "-enzyme-inactive-dynamic=0",
    // It would abort where it must keep an integer such as an `i48`, in which rustc passes a small struct.
    "-enzyme-non-power2-cache=1",
    // Its flags would make a NaN undefined behaviour.
    "-enzyme-fast-math=0",
    // These two would simplify the code on the belief that nothing panics.
    "-enzyme-preopt=0",
    "-enzyme-detect-readthrow=0",
];
/// Notes that Enzyme gives its tape's accesses, which do not hold once tapes share a stack slot.
const NOTES: [&str; 6] = ["dereferenceable", "invariant.group", "invariant.load", "alias.scope", "noalias", "tbaa"];

/// Returns a module whose only definition is the [`ENTRY`].
pub fn run<'c>(
    cx: &PassContext<'_, 'c>,
    job: &Compilation,
    enzyme: &Enzyme,
    region: &Region<'c>,
    outline: &Outline<'c>,
) -> Result<Ir<'c>> {
    let [input, result, log] = ["enzyme.in.ll", "enzyme.out.ll", "enzyme.log"].map(|extension| job.file(extension));
    let library = enzyme.host.library.clone().unwrap_or_default();
    files::write(&input, &outline.text)?;
    let mut opt = Command::new(&enzyme.opt);
    opt.arg(format!("-load-pass-plugin={}", library.display())).args(OPTIONS).args(&enzyme.host.arguments);
    opt.args(["-passes=enzyme", "-S"]).arg(&input).arg("-o").arg(&result).env("LLVM_DISABLE_SYMBOLIZATION", "1");
    let output = toolchain::output(&mut opt, "run opt")?;
    let said = String::from_utf8_lossy(&output.stderr);
    let fail = |cause: &str| {
        // The next derivative would overwrite it.
        let log =
            log.with_extension(format!("{}.log", region.begin.function().name().chars().take(160).collect::<String>()));
        match files::write(&log, format!("{opt:?}\n\n{said}\n{}\n\n{}", output.status, outline.text)) {
            Ok(()) => refusal::enzyme_failed(cx, region, cause, &log),
            Err(error) => error,
        }
    };
    if !output.status.success() {
        let is_unusable =
            ["load library", "load passes", "Unknown command line", "unknown pass", " option: ", "API version"];
        let Some(line) = said.lines().find(|line| is_unusable.iter().any(|it| line.contains(it))) else {
            return Err(fail(&cause(&said).unwrap_or_else(|| output.status.to_string())));
        };
        let (llvm, name) = (llvm::loaded_version().major(), &enzyme.host.name);
        let help = format!(
            "give `Plugin::enzyme` an `LLVMEnzyme-{llvm}.so` that was built for {}, and only its own options",
            enzyme.opt.display()
        );
        return Err(Error::pass(
            name,
            format!("{} cannot be loaded as Enzyme\n{}", library.display(), line.trim()),
            help,
        ));
    }

    let derivative = cx.ir.session().parse(&files::read_text(&result)?)?;
    for function in derivative.defined_functions().filter(|function| function.name() != ENTRY) {
        function.set_linkage(Linkage::LLVMInternalLinkage);
        function.force_inlining();
    }
    derivative.run_without_target("globaldce")?;
    if let Some(fault) = outline.fault_in(&derivative) {
        return Err(fail(fault));
    }
    idle::close(&derivative, outline.cuts)?;
    derivative.run_without_target("always-inline,globaldce")?;
    for instruction in derivative.instructions() {
        NOTES.into_iter().for_each(|kind| instruction.forget(kind));
        if instruction.is_call() {
            ["willreturn", "mustprogress"].into_iter().for_each(|attribute| instruction.remove(attribute));
        }
        if job.settings.fma && is_fusable(instruction) {
            instruction.allow_contraction();
        }
    }
    Ok(derivative)
}

/// Enzyme's own arithmetic is in the blocks that it names so.
fn is_fusable(instruction: Value) -> bool {
    use llvm::Opcode::*;
    matches!(instruction.opcode(), Some(LLVMFAdd | LLVMFSub | LLVMFMul))
        && instruction.block().with_name(|name| name.starts_with("invert"))
}

/// The line that says what went wrong, among thousands that show code.
fn cause(said: &str) -> Option<String> {
    let line = ["Enzyme: ", "LLVM ERROR: ", "Assertion ", "error: "]
        .iter()
        .find_map(|mark| Some(&said[said.find(mark)?..]))?;
    Some(line.lines().next()?.trim_start_matches("Enzyme: ").chars().take(200).collect())
}
