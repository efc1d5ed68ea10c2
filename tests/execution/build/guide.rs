//! Compiles the guide's kernels, makes a test of each of its host examples, a function of each fragment of the other
//! pages, and a module of each file that they show.

use warpsmith_build::Kernels;

use crate::{blocks, enzyme};

/// Pages whose blocks are fragments, each with the variables that they take for granted.
const FRAGMENTS: [(&str, &str); 4] = [("device-library", KERNEL), ("math", ""), ("runtime", HOST), ("testing", HOST)];

/// Pages that show whole files, such as a build script.
const FILES: [&str; 4] = ["building", "gradients", "libraries", "tuning"];

const HOST: &str = "device: Device, module: Module, stream: Stream, cuda_stream: Arc<CudaStream>, n: usize, \
    xs: Vec<f32>, ys: Vec<f32>, next: Vec<f32>, mut x: Buffer<f32>, mut y: Buffer<f32>, \
    x_slice: CudaSlice<f32>, mut y_slice: CudaSlice<f32>";
const KERNEL: &str = "x: f32, key: u32";

pub fn compile() {
    let mut examples = String::new();
    for page in ["writing-kernels", "tensors", "generic-kernels", "hopper", "variants", "algorithms"] {
        examples += &blocks::extract(&format!("../../docs/{page}.md"), "```rust host", |line, code| {
            let name = format!("{}_at_line_{line}", page.replace('-', "_"));
            // A reader owns the device and the module, which an example is lent here.
            let lints = "#[allow(unused_variables, clippy::needless_borrow)]";
            format!("#[test]\n{lints}\nfn {name}() {{\nrun(|device, module| {{\n{code}\nOk(())\n}});\n}}\n")
        });
    }
    // The kernels about gradients have a bundle of their own, which needs a plugin.
    let (bundle, attribute) = match enzyme::plugin("../compiler/inputs/toy_enzyme.cpp") {
        Some(plugin) => {
            let kernels = Kernels::new("guide-kernels").features(["gradients"]).plugin(plugin);
            kernels.targets(["sm_75"]).output_name("guide_gradients").compile();
            ("guide_gradients", "")
        }
        None => ("guide_kernels", "#[ignore = \"needs WARPSMITH_ENZYME, or llvm-config-22 for the toy\"]"),
    };
    examples += &blocks::extract("../../docs/gradients.md", "```rust host", |line, code| {
        let body = format!("run_in(&include_kernels!({bundle}), |device, module| {{\n{code}\nOk(())\n}});");
        format!("#[test]\n{attribute}\nfn gradients_at_line_{line}() {{\n{body}\n}}\n")
    });
    for (page, names) in FRAGMENTS {
        examples += &blocks::extract(&format!("../../docs/{page}.md"), "```rust", |line, code| {
            let name = format!("{}_at_line_{line}", page.replace('-', "_"));
            if code.starts_with("#[test]") {
                format!("mod {name} {{\n#[allow(unused_imports)]\nuse crate::given::*;\n{code}\n}}\n")
            } else {
                let lints = "#[allow(unused, clippy::too_many_arguments, clippy::undocumented_unsafe_blocks)]";
                let function = format!("fn fragment({names}) -> Result<()> {{\n{code}\nOk(())\n}}");
                format!("{lints}\nmod {name} {{\nuse crate::given::*;\n{function}\n}}\n")
            }
        });
    }
    for page in FILES {
        examples += &blocks::extract(&format!("../../docs/{page}.md"), "```rust build", |line, code| {
            [true, false].map(|rebuild| module_of_file(&format!("{page}_at_line_{line}"), code, rebuild)).concat()
        });
    }
    blocks::write(&examples);
    Kernels::new("guide-kernels").targets(["sm_75", "sm_90a"]).compile();
}

/// A module that compiles a file of the manual with its feature `rebuild` on or off, and runs none of it. The bundles
/// that the file embeds are replaced by two that exist here.
fn module_of_file(name: &str, code: &str, rebuild: bool) -> String {
    let code = code
        .replace("#[test]", "")
        .replace(r#"feature = "rebuild""#, &rebuild.to_string())
        .replace("include_kernels!(my_kernels)", "include_kernels!(guide_kernels)")
        .replace("prebuilt/kernels.rs", "../frozen/format-2.bundle");
    format!("#[allow(unused)]\nmod {name}_with_rebuild_{rebuild} {{\n{code}\n}}\n")
}
