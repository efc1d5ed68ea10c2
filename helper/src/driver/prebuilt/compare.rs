//! Says how two prebuilt bundles differ. Whether they do is decided by their text; reading it only gives the words.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::symbols::plain_name;
use crate::stages::embed::{ORIGIN, format_line};

const MOST_DIFFERENCES: usize = 20;

/// The lines of each part, such as "the code of `saxpy`", of each image.
type Outline<'a> = BTreeMap<String, BTreeMap<String, Vec<&'a str>>>;

/// Empty if the bundles are the same, whichever tools wrote them.
pub fn differences(committed: &str, current: &str) -> Vec<String> {
    if content(committed).eq(content(current)) {
        return Vec::new();
    }
    let format_line = format_line();
    let mut found = if committed.lines().any(|line| line == format_line) {
        between(&outline(committed), &outline(current))
    } else {
        vec!["it is damaged, or has the format of another version of Warpsmith".to_owned()]
    };
    if found.is_empty() {
        found.push("the text around the kernels' code differs".to_owned());
    }
    if found.len() > MOST_DIFFERENCES {
        let rest = found.split_off(MOST_DIFFERENCES).len();
        found.push(format!("and {rest} more"));
    }
    if let [Some(then), Some(now)] = [committed, current].map(|text| text.lines().nth(1)?.strip_prefix(ORIGIN))
        && then != now
    {
        found.push(format!("it was built by {then}, and this is {now}; pin the toolchain for this test"));
    }
    found
}

fn content(text: &str) -> impl Iterator<Item = &str> {
    text.lines().enumerate().filter(|&(index, line)| index != 1 || !line.starts_with(ORIGIN)).map(|(_, line)| line)
}

fn between(committed: &Outline, current: &Outline) -> Vec<String> {
    let mut images_of = BTreeMap::<String, Vec<&str>>::new();
    for image in BTreeSet::from_iter(committed.keys().chain(current.keys())) {
        let mut note = |what: String| images_of.entry(what).or_default().push(image);
        match (committed.get(image), current.get(image)) {
            (Some(old), Some(new)) => {
                for part in BTreeSet::from_iter(old.keys().chain(new.keys())) {
                    match (old.get(part), new.get(part)) {
                        (None, _) => note(format!("{part} is missing")),
                        (_, None) => note(format!("{part} is no longer built")),
                        (old, new) if old != new => note(format!("{part} differs")),
                        _ => {}
                    }
                }
            }
            (None, _) => note("the image is missing".to_owned()),
            (_, None) => note("the image is no longer built".to_owned()),
        }
    }
    images_of.into_iter().map(|(what, images)| format!("{what} for {}", images.join(", "))).collect()
}

fn outline(text: &str) -> Outline<'_> {
    let (mut outline, mut target, mut image, mut part) = (Outline::new(), "", String::new(), String::new());
    for line in text.lines() {
        let quoted = || line.split('"').nth(1).unwrap_or_default();
        match line.split(' ').next().unwrap_or_default() {
            "target" => target = quoted(),
            "default" => image = target.to_owned(),
            "group" => image = format!("{target} (group {})", quoted()),
            "kernel" | "signature" if plain_name(quoted()) == quoted() => {
                part = format!("the source or signature of `{}`", quoted());
            }
            "signature" | "variant" => part = format!("the code of `{}`", plain_name(quoted())),
            "variable" => part = format!("the type of `{}`", quoted()),
            "stack_bytes:" => part = "the size of the stack".to_owned(),
            "location" | "message" => part = "the table of panics".to_owned(),
            "cubin:" => part = "the cubin".to_owned(),
            "ptx_version:" | "ptx:" | "}" => part = "the rest of the PTX".to_owned(),
            _ => {
                if let Some((_, entry)) = line.split_once(".entry ") {
                    part = format!("the code of `{}`", plain_name(entry.split('(').next().unwrap_or_default()));
                }
            }
        }
        // LLVM's comments name a function before it starts.
        let is_frame =
            line == "}" || line.starts_with("target ") || line.ends_with(" {") || line.trim().starts_with("//");
        if !image.is_empty() && !is_frame {
            outline.entry(image.clone()).or_default().entry(part.clone()).or_default().push(line);
        }
    }
    outline
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bundle(rustc: &str, targets: &[&str]) -> String {
        let image = |target: &&str| {
            format!(
                "target \"{target}\" {{\ndefault {{\nptx_version: (7, 0),\nkernel \"add\" = 0x1,\nkernel \"sub\" = 0x2,\n\
                 ptx: \".version 7.0\n.visible .entry add(\n)\n{{\n\tadd;\n}}\n.visible .entry sub(\n)\n{{\n\tsub;\n}}\n\",\n}}\n}}\n"
            )
        };
        let images: String = targets.iter().map(image).collect();
        format!("// mark\n{ORIGIN}{rustc}\nwarpsmith_bundle! {{\n{}\nname: \"k\",\n{images}}}\n", format_line())
    }

    #[test]
    fn each_difference_is_named_once_with_its_targets() {
        let old = bundle("rustc 1", &["sm_75", "sm_80"]);
        let after = |from, to| differences(&old, &old.replace(from, to));
        assert_eq!(after("rustc 1", "rustc 2"), [""; 0]);
        assert_eq!(after("\tsub;", "\tneg;"), ["the code of `sub` differs for sm_75, sm_80"]);
        assert_eq!(after("0x1", "0x3"), ["the source or signature of `add` differs for sm_75, sm_80"]);
        assert_eq!(
            after("kernel \"sub\" = 0x2,\n", ""),
            ["the source or signature of `sub` is no longer built for sm_75, sm_80"]
        );
        assert_eq!(after("\"k\"", "\"other\""), ["the text around the kernels' code differs"]);
        assert_eq!(
            differences(&old, &bundle("rustc 2", &["sm_80", "sm_90"])),
            [
                "the image is missing for sm_90",
                "the image is no longer built for sm_75",
                "it was built by rustc 1, and this is rustc 2; pin the toolchain for this test"
            ]
        );
        assert!(differences(&old.replace(&format_line(), "format: 1,"), &old)[0].contains("another version"));
    }
}
