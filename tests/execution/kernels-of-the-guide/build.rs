//! Makes a module of each of the guide's kernel examples, so that each needs its own imports.

#[path = "../build/blocks.rs"]
mod blocks;

fn main() {
    let pages =
        ["writing-kernels", "tensors", "generic-kernels", "hopper", "tuning", "variants", "algorithms", "gradients"]
            .map(|page| {
                let is_chosen = std::env::var_os("CARGO_FEATURE_GRADIENTS").is_some() == (page == "gradients");
                if !is_chosen && std::env::var("CARGO_CFG_TARGET_ARCH").unwrap() == "nvptx64" {
                    return String::new();
                }
                blocks::extract(&format!("../../../docs/{page}.md"), "```rust", |line, code| {
                    let name = format!("{}_at_line_{line}", page.replace('-', "_"));
                    format!("mod {name} {{\n{code}\n}}\npub use {name}::*;\n")
                })
            });
    blocks::write(&pages.concat());
}
