//! Holds the manual to the tree: its links, the paths that it names, and its list of settings.

mod links;
mod reference;

use std::fs;
use std::path::{Path, PathBuf};

/// The folders of the published crates.
const CRATES: [&str; 8] = ["abi", "algorithms", "device", "emulator", "helper", "macros", "ptx", "runtime"];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

fn read(path: impl AsRef<Path>) -> String {
    let path = root().join(path);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The files below a folder that have this extension, as paths from the root.
fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(root().join(folder)).into_iter().filter_entry(|it| it.file_name() != "target");
    let paths = entries.map(|entry| entry.unwrap().path().strip_prefix(root()).unwrap().to_owned());
    paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

fn crate_readmes() -> [PathBuf; CRATES.len()] {
    CRATES.map(|folder| Path::new(folder).join("README.md"))
}

fn pages() -> Vec<PathBuf> {
    files("docs", "md").into_iter().chain(["README.md".into()]).chain(crate_readmes()).collect()
}

/// The insides of a page's fenced blocks, each with its language as the first line.
fn blocks(page: &str) -> impl Iterator<Item = &str> {
    page.split("\n```").skip(1).step_by(2)
}

/// A page without its fenced blocks.
fn prose(page: impl AsRef<Path>) -> String {
    read(page).split("\n```").step_by(2).collect()
}

fn code_spans(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// `tests/compiler/tests/cargo` runs the README's project, and so vouches for these copies.
#[test]
fn crates_show_the_project_of_the_readme() {
    let readme = read("README.md").replace(r#"{ git = "<URL>" }"#, r#""0.1""#);
    let mut compared = 0;
    for page in crate_readmes() {
        for block in blocks(&read(&page)) {
            assert!(
                blocks(&readme).any(|it| it == block),
                "{}: the README has no such block:\n{block}",
                page.display()
            );
            compared += 1;
        }
    }
    assert!(compared >= 5);
}
