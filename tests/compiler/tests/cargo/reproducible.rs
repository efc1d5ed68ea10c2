//! The same sources give the same bytes anywhere.

use std::fs;

use crate::harness::{HELPER_ALONE, Project, builds, outside, package, run, snapshot};

/// Each line brings a name or a path of another origin into the PTX or the panic tables.
const KERNELS: &str = r#"#![no_std]
use warpsmith_device::{Disjoint, kernel};
include!(concat!(env!("OUT_DIR"), "/generated.rs"));

#[inline(never)]
fn sum<T: Copy + Into<u64>>(items: &[T], at: usize) -> u64 {
    items[..at].iter().map(|&item| item.into()).sum()
}

#[kernel]
pub fn names(x: &[u32], bytes: &[u8], mut y: Disjoint<u64>) {
    if let Some((i, y)) = y.own() {
        let files = [file!(), generated(), beside::file(x), core::panic::Location::caller().file()];
        let id = unsafe { core::mem::transmute::<_, u128>(core::any::TypeId::of::<beside::Marker>()) };
        *y = sum(x, i) + sum(bytes, i) + sum(files[i].as_bytes(), i) + id as u64;
        *y += bytemuck::cast_slice::<u8, u32>(bytes)[i] as u64 + libm::tgamma(*y as f64) as u64;
    }
}

#[kernel(group = "other")]
pub fn grouped(x: &[u32], mut y: Disjoint<u64>) {
    if let Some((i, y)) = y.own() {
        *y = sum(x, i);
    }
}
"#;

const BESIDE: &str = "#![no_std]\npub struct Marker;\n\
    #[inline(never)] pub fn file(x: &[u32]) -> &'static str { &file!()[x[0] as usize..] }";
const GENERATOR: &str = r##"fn main() {
    let code = "#[inline(never)] fn generated() -> &'static str { file!() }";
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/generated.rs", code).unwrap();
}"##;

/// The files that the helper wrote, by name.
fn build(name: &str, depth: &str, jobs: &str) -> Vec<(String, String)> {
    let project = Project::new(name);
    let write = |file: &str, text: &str| project.write(&format!("{depth}/{file}"), text);
    write("host/Cargo.toml", &(package(name) + HELPER_ALONE + "[workspace]\n"));
    write("host/build.rs", "fn main() { warpsmith_build::Kernels::at(\"kernels\").compile(); }");
    write("host/src/main.rs", "fn main() { print!(\"{}\", env!(\"OUT_DIR\")); }");
    let beside = project.root.join("beside");
    let dependencies = format!("warpsmith-device = '0.1'\nbytemuck = '1'\nlibm = '0.2'\nbeside.path = {beside:?}\n");
    write("host/kernels/Cargo.toml", &(package("same") + "[dependencies]\n" + &dependencies));
    write("host/kernels/src/lib.rs", KERNELS);
    write("host/kernels/build.rs", GENERATOR);
    project.write("beside/Cargo.toml", package("beside"));
    project.write("beside/src/lib.rs", BESIDE);

    let mut cargo = project.cargo(&["run", jobs]);
    let out_dir = run(cargo.current_dir(project.root.join(depth).join("host")).env("USER", name)).stdout;
    let files = snapshot(format!("{out_dir}/warpsmith/same").as_ref()).into_keys().filter(|path| path.is_file());
    files.map(|path| (path.file_name().unwrap().display().to_string(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn from_any_folder_and_with_any_number_of_jobs() {
    let here = build("here", ".", "-j1");
    let there = build("there", "a=b/\"{deep}\" $HOME/'-x", "-j8");
    assert_eq!(here.len(), 7, "three targets with two groups, and the bundle");
    for ((name, text), other) in here.iter().zip(&there) {
        assert!((name, text) == (&other.0, &other.1), "{name} differs:\n{text}\n{}", other.1);
        for folder in [outside(), builds(), std::env::home_dir().unwrap().join(".")] {
            let folder = folder.to_str().unwrap();
            // PTX spells the bytes of a string as numbers.
            let numbers = Vec::from_iter(folder.bytes().map(|byte| byte.to_string())).join(", ");
            assert!(!text.contains(folder) && !text.contains(&numbers), "{name} names {folder}");
        }
        assert!(
            !text.lines().any(|line| line.contains(".file") && line.contains("\"/")),
            "{name} has an absolute path"
        );
    }
}
