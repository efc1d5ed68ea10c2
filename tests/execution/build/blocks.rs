//! Finds the manual's examples, for both build scripts.

use std::path::Path;
use std::{env, fs};

/// The fences that open an example of a kernel, of host code, and of a file that builds or embeds kernels.
const RUST_FENCES: [&str; 3] = ["```rust", "```rust host", "```rust build"];

/// Each block of a page that opens with `fence`, as `wrap` makes it from its line and its code.
pub fn extract(page: &str, fence: &str, wrap: impl Fn(usize, &str) -> String) -> String {
    println!("cargo::rerun-if-changed={page}");
    let text = fs::read_to_string(page).expect("the page is readable");
    let (mut lines, mut examples) = (text.lines().zip(1..), String::new());
    while let Some((opening, line)) = lines.find(|(text, _)| text.trim_start().starts_with("```")) {
        assert!(
            RUST_FENCES.contains(&opening) || ["```sh", "```text", "```toml"].contains(&opening),
            "{page}:{line}: nothing tests this block; open it with one of {RUST_FENCES:?}"
        );
        let code: Vec<_> = lines.by_ref().map(|(text, _)| text).take_while(|&text| text != "```").collect();
        if opening == fence {
            examples += &wrap(line, &code.join("\n"));
        }
    }
    assert!(!examples.is_empty(), "{page} has no block that opens with {fence}");
    examples
}

/// Writes `$OUT_DIR/examples.rs`.
pub fn write(examples: &str) {
    let out = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&out).join("examples.rs"), examples).expect("OUT_DIR is writable");
}
