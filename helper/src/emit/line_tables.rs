//! Says in the PTX which line of the user's source each instruction is from, for the emulator's reports, Nsight and
//! compute-sanitizer. Code from `core` and the device library counts as the line that called it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::analysis::is_in_library;
use crate::llvm::{FileId, Frame, Ir, Run, Value};

/// The user's files, as they are met.
#[derive(Default)]
struct Files {
    names: Vec<String>,
    /// `None` for a library's. To ask each frame for its crate would take as long as code generation.
    indices: BTreeMap<FileId, Option<usize>>,
}

impl Files {
    fn index(&mut self, frame: Frame) -> Option<usize> {
        *self.indices.entry(frame.file_id()).or_insert_with(|| {
            let name = (!is_in_library(frame)).then(|| portable(&frame.location().file))?;
            self.names.iter().position(|known| *known == name).or_else(|| {
                self.names.push(name);
                Some(self.names.len() - 1)
            })
        })
    }
}

/// A file in the host's workspace is relative already. Any other is named from its package's folder, so that the PTX
/// does not say where it was built.
fn portable(file: &str) -> String {
    let parts: Vec<_> = Path::new(file).iter().collect();
    let start = match Path::new(file).is_absolute() {
        true => parts.iter().rposition(|&part| part == "src").unwrap_or(parts.len() - 1).saturating_sub(1).max(1),
        false => 0,
    };
    PathBuf::from_iter(&parts[start..]).display().to_string()
}

/// Replaces rustc's tables, with their stacks of inlined calls, by one line for each instruction.
pub fn flatten(ir: &Ir) {
    let mut files = Files::default();
    let functions: Vec<_> = ir.functions().into_iter().map(|function| runs(function, &mut files)).collect();
    ir.set_line_tables(&files.names, &functions);
}

/// An instruction without a line of the user's joins its neighbours. A function with no such line at all has no runs.
fn runs<'c>(function: Value<'c>, files: &mut Files) -> Vec<Run<'c>> {
    let (mut runs, mut leading) = (Vec::<Run>::new(), Vec::new());
    for instruction in function.instructions() {
        let place = instruction.frames().filter(|it| it.line() != 0).find_map(|it| Some((files.index(it)?, it)));
        if let Some((file, frame)) = place
            && runs.last().is_none_or(|last| (last.file, last.line) != (file, frame.line()))
        {
            let instructions = std::mem::take(&mut leading);
            runs.push(Run { file, line: frame.line(), column: frame.column(), instructions });
        }
        runs.last_mut().map_or(&mut leading, |run| &mut run.instructions).push(instruction);
    }
    runs
}

/// Leaves one `.loc` where the line changes, and takes out the labels and sections that only a debugger would need.
pub fn tidy(ptx: &str) -> String {
    let (mut tidy, mut current) = (String::with_capacity(ptx.len()), None);
    for line in ptx.split_inclusive('\n') {
        if let Some(place) = line.strip_prefix("\t.loc\t") {
            let mut words = place.split_ascii_whitespace();
            let [file, number, column] = [(); 3].map(|()| words.next().unwrap_or("0"));
            if number != "0" && current.replace((file, number)) != Some((file, number)) {
                tidy.extend(["\t.loc\t", file, " ", number, " ", column, "\n"]);
            }
        } else if !(line.starts_with("$L__tmp")
            || line.starts_with("$L__func_")
            || line.starts_with("\t.section\t.debug"))
        {
            current = current.filter(|_| line != "}\n");
            tidy += line;
        }
    }
    tidy
}

#[test]
fn names_do_not_say_where_a_crate_was_built() {
    assert_eq!(portable("kernels/src/sum.rs"), "kernels/src/sum.rs");
    assert_eq!(
        portable("/home/me/.cargo/registry/src/index/glam-0.30.0/src/f32/vec3.rs"),
        "glam-0.30.0/src/f32/vec3.rs"
    );
    assert_eq!(portable("/home/me/kernels/lib.rs"), "kernels/lib.rs");
    assert_eq!(portable("/src/lib.rs"), "src/lib.rs");
}
