//! Compiles the guide's kernels, and makes a test of each of its host examples.

mod blocks;

fn main() {
    blocks::extract("../../docs/writing-kernels.md", "```rust host", |line, code| {
        format!("#[test]\nfn example_at_line_{line}() {{\nrun(|device, module| {{\n{code}\nOk(())\n}});\n}}\n")
    });
    warpsmith_build::Kernels::new("guide-kernels").targets(["sm_75", "sm_90"]).compile();
}
