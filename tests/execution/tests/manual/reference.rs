//! `docs/reference.md` lists every setting, variable and feature that the code has, and no other.

use std::collections::BTreeSet;

use crate::{CRATES, code_spans, files, pages, prose, read};

const PAGE: &str = "docs/reference.md";
const PREFIX: &str = "WARPSMITH_";

type Names = BTreeSet<String>;

/// The cells of each table row under a heading and its subheadings.
fn rows(heading: &str) -> Vec<Vec<String>> {
    let page = prose(PAGE);
    let (_, rest) = page.split_once(&format!("\n{heading}\n")).unwrap_or_else(|| panic!("{PAGE} lacks {heading}"));
    let level = |line: &str| line.chars().take_while(|&c| c == '#').count();
    let section = rest.lines().take_while(|line| !(1..=level(heading)).contains(&level(line)));
    section.filter(|line| line.starts_with("| `")).map(|row| row[1..].split('|').map(String::from).collect()).collect()
}

/// What the first column under a heading names: `fma` for `.fma(bool)`, and `at` for `Kernels::at(folder)`.
fn listed(heading: &str) -> Names {
    let name = |span: &str| span.split('(').next().unwrap().rsplit(['.', ':']).next().unwrap().to_owned();
    rows(heading).iter().flat_map(|cells| code_spans(&cells[0]).map(name)).collect()
}

/// The identifiers that follow each occurrence of `before`.
fn words_after<'a>(text: &'a str, before: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(before).skip(1).filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next())
}

/// Warpsmith's variables in a text, where they follow `before`.
fn variables(text: &str, before: &str) -> Names {
    let start = format!("{before}{PREFIX}");
    words_after(text, &start).filter(|word| !word.is_empty()).map(|word| format!("{PREFIX}{word}")).collect()
}

fn sources(folder: &str, extension: &str) -> String {
    files(folder, extension).iter().map(read).collect()
}

#[track_caller]
fn assert_same(what: &str, listed: &Names, real: &Names) {
    let (missing, stale) = (real - listed, listed - real);
    assert!(missing.is_empty() && stale.is_empty(), "{what}: {PAGE} lacks {missing:?}, and the code lacks {stale:?}");
}

#[test]
fn the_methods_of_each_builder_are_listed() {
    let helper = sources("helper/src", "rs");
    for builder in ["Kernels", "Nvptx", "Pass", "Plugin", "DeviceCode"] {
        // rustfmt puts only the brace that ends an item in the first column.
        let opening = format!("\nimpl {builder} {{");
        let bodies = helper.split(&opening).skip(1).filter_map(|rest| rest.split("\n}").next());
        let methods = bodies.flat_map(|body| words_after(body, "pub fn ")).map(String::from).collect();
        assert_same(builder, &listed(&format!("## `{builder}`")), &methods);
    }
}

#[test]
fn the_variables_of_the_crates_are_listed() {
    let all = CRATES.iter().flat_map(|folder| files(&format!("{folder}/src"), "rs")).chain(["helper/build.rs".into()]);
    let code: String = all.filter(|file| !file.ends_with("tests.rs")).map(read).collect();
    // With `env!`, a crate reads what its own build script has set.
    let real = &variables(&code, "\"") - &variables(&code, "env!(\"");
    let listed = &listed("### At build time") | &listed("### At run time");
    assert_same("variables", &listed.into_iter().filter(|name| name.starts_with(PREFIX)).collect(), &real);
}

#[test]
fn the_variables_for_development_exist() {
    let code = sources("tests", "rs")
        + &sources("algorithms/tests", "rs")
        + &sources("bench", "rs")
        + &sources("dev.d", "sh")
        + &read("dev");
    let real = variables(&code, "");
    for name in listed("### For work on Warpsmith").iter().filter(|name| name.starts_with(PREFIX)) {
        assert!(real.contains(name), "nothing reads {name}");
    }
}

#[test]
fn no_page_names_another_variable() {
    let listed = listed("## Environment variables");
    for page in pages() {
        let unknown = &variables(&read(&page), "") - &listed;
        assert!(unknown.is_empty(), "{} names {unknown:?}, which {PAGE} lacks", page.display());
    }
}

#[test]
fn the_cargo_features_are_listed() {
    let mut real = Names::new();
    for folder in CRATES {
        let manifest: toml::Table = read(format!("{folder}/Cargo.toml")).parse().unwrap();
        let package = manifest["package"]["name"].as_str().unwrap();
        let features = manifest.get("features").and_then(toml::Value::as_table).into_iter().flat_map(toml::Table::keys);
        real.extend(features.filter(|&name| name != "default").map(|name| format!("{package}/{name}")));
    }
    let names = |cells: &Vec<String>| {
        Vec::from_iter(code_spans(&cells[1]).map(|it| format!("{}/{it}", cells[0].trim_matches([' ', '`']))))
    };
    assert_same("features", &rows("## Cargo features").iter().flat_map(names).collect(), &real);
}
