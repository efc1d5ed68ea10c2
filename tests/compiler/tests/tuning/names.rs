//! The names of files, groups and reflect keys are data, whatever they hold.

use std::fs;

use warpsmith_test_support::ptx::{entry, entry_names};
use warpsmith_test_support::toolkit;

use crate::{Crate, refused};

const HEAD: &str = "#![no_std]\nuse warpsmith_device::{Disjoint, kernel, reflect};\n";

fn kernel(options: &str, name: &str, value: &str) -> String {
    format!(
        "#[kernel({options})] pub fn {name}(mut y: Disjoint<i32>) {{ if let Some((_, y)) = y.own() {{ *y = {value} }} }}"
    )
}

#[test]
fn source_files_and_keys_may_be_called_anything_toolkit() {
    let names = ["a\"b", "a\\\"b\\", "two\nlines", "größe", "a = b)-c", "\tbra.uni a", "\n}\n"];
    let (mut source, krate) = (HEAD.to_owned(), Crate::new("odd_files", ""));
    let mut kernels = krate.kernels();
    for (index, name) in names.into_iter().enumerate() {
        let module = format!("use super::*;\n{}", kernel("", &format!("k{index}"), &format!("reflect!({name:?})")));
        fs::write(krate.0.join("src").join(name), module).unwrap();
        source += &format!("#[path = {name:?}] pub mod m{index};\n");
        kernels = kernels.reflect(name, 7000 + index as i32);
    }
    krate.write(&source);
    let ptx = fs::read_to_string(kernels.try_compile().unwrap().images().next().unwrap().1).unwrap();
    toolkit::check_quickly(&ptx).unwrap();
    assert_eq!(ptx.matches("\t.file").count(), names.len(), "{ptx}");
    (0..names.len()).for_each(|index| assert!(entry(&ptx, &format!("k{index}")).contains(&format!(" 700{index};"))));

    refused(krate.kernels().reflect("KEY\0", 1), &["`KEY\\0`", "NUL"]);
}

#[test]
fn a_group_may_be_called_as_one_of_a_workers_files_is() {
    let grouped = ["optimized", "outcome"].map(|name| kernel(&format!("group = {name:?}"), name, "1"));
    let source =
        |value| format!("{HEAD}{}\n{}\n{}", grouped.concat(), kernel("", "kept", "2"), kernel("", "edited", value));
    let krate = Crate::new("odd_groups", "");
    // The second build reads what the first has saved.
    for value in ["3", "4"] {
        krate.write(&source(value));
        let output = krate.kernels().variants(false).try_compile().unwrap();
        assert_eq!(entry_names(&fs::read_to_string(output.images().next().unwrap().1).unwrap()), ["edited", "kept"]);
        for (_, group, path) in output.groups() {
            assert_eq!(entry_names(&fs::read_to_string(path).unwrap()), [group]);
        }
    }
}
