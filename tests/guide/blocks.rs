//! Finds the guide's examples, for both build scripts.

use std::path::Path;
use std::{env, fs};

/// The fences that open an example of a kernel, and of host code.
const FENCES: [&str; 2] = ["```rust", "```rust host"];

/// Writes `$OUT_DIR/examples.rs`: each block that opens with `fence`, as `wrap` makes it from its line and its code.
pub fn extract(guide: &str, fence: &str, wrap: fn(usize, &str) -> String) {
    println!("cargo::rerun-if-changed={guide}");
    let text = fs::read_to_string(guide).expect("the guide is readable");
    let (mut lines, mut examples) = (text.lines().zip(1..), String::new());
    while let Some((opening, line)) = lines.find(|(text, _)| text.trim_start().starts_with("```")) {
        assert!(FENCES.contains(&opening), "{guide}:{line}: nothing tests this block; open it with one of {FENCES:?}");
        let code: Vec<_> = lines.by_ref().map(|(text, _)| text).take_while(|&text| text != "```").collect();
        if opening == fence {
            examples += &wrap(line, &code.join("\n"));
        }
    }
    assert!(!examples.is_empty(), "{guide} has no block that opens with {fence}");
    let out = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&out).join("examples.rs"), examples).expect("OUT_DIR is writable");
}
