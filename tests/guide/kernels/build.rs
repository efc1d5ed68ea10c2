//! Makes a module of each of the guide's kernel examples, so that each needs its own imports.

#[path = "../blocks.rs"]
mod blocks;

fn main() {
    blocks::write(&blocks::extract("../../../docs/writing-kernels.md", "```rust", |line, code| {
        format!("mod line_{line} {{\n{code}\n}}\npub use line_{line}::*;\n")
    }));
}
