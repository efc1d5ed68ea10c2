//! Finds things in the text of a module.

/// The parameters and the body of a kernel.
///
/// # Panics
/// If the module has no such entry.
#[track_caller]
pub fn entry<'a>(ptx: &'a str, name: &str) -> &'a str {
    let Some((_, rest)) = ptx.split_once(&format!(".entry {name}(")) else { panic!("there is no entry `{name}`") };
    rest.split_once("\n}\n").map_or(rest, |(entry, _)| entry)
}

/// The names of the kernels, in the order of the text.
pub fn entry_names(ptx: &str) -> Vec<&str> {
    ptx.split(".entry ").skip(1).filter_map(|rest| rest.split('(').next()).collect()
}
