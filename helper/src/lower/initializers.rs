//! Mends the addresses that LLVM writes into the initializers of variables.

/// LLVM writes a pointer to before a variable's start as `generic(a)-8`. PTX knows only `+`, and takes `generic(a)+-8`.
pub fn mend_negative_offsets(ptx: &str) -> String {
    let mend = |line: &str| match line.starts_with('.') && line.contains(" = ") {
        true => line.replace(")-", ")+-"),
        false => line.to_owned(),
    };
    ptx.split_inclusive('\n').map(mend).collect()
}
