//! What the pages point at is there.

use std::path::Path;

use crate::{CRATES, code_spans, crate_readmes, files, pages, prose, root};

/// The targets of a page's links into the repository.
fn local_links(page: &Path) -> Vec<String> {
    let text: String = prose(page).split('`').step_by(2).collect();
    let targets = text.split("](").skip(1).filter_map(|rest| rest.split_once(')')).map(|(target, _)| target);
    targets.filter(|target| !target.starts_with("https://")).map(String::from).collect()
}

/// The anchors that GitHub makes of a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_and_anchor_exists() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in local_links(&page) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let file = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            if !root().join(&file).exists() || !anchor.is_empty() && !anchors(&file).iter().any(|it| it == anchor) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "these links lead nowhere: {broken:#?}");
}

#[test]
fn every_path_into_the_tree_exists() {
    let folders = [&CRATES[..], &["bench", "dev.d", "docs", "tests"]].concat();
    let is_path = |span: &&str| {
        span.split_once('/').is_some_and(|(first, _)| folders.contains(&first)) && !span.contains(['*', '<', '{', ' '])
    };
    let mut missing = Vec::new();
    for page in pages() {
        let text = prose(&page);
        let gone = code_spans(&text).filter(is_path).filter(|path| !root().join(path).exists());
        missing.extend(gone.map(|path| format!("{}: {path}", page.display())));
    }
    assert!(missing.is_empty(), "these paths are not in the tree: {missing:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = prose("README.md");
    for page in files("docs", "md") {
        assert!(readme.contains(&format!("]({}) |", page.display())), "the README's table lacks {}", page.display());
    }
}

#[test]
fn crate_readmes_have_no_links_that_a_registry_would_break() {
    for page in crate_readmes() {
        assert_eq!(local_links(&page), [""; 0], "in {}", page.display());
    }
}
