//! How the cargo that runs this build script was started.
//!
//! Cargo tells a build script neither where it looked for its configuration, nor which workspace it is building, nor
//! whether it may use the network. Linux shows all three in `/proc`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outer {
    /// Where it began to look for `.cargo/config.toml`.
    pub folder: Option<PathBuf>,
    /// Where it began to look for its workspace.
    pub project: Option<PathBuf>,
    /// The values of its `--config` options.
    pub configuration: Vec<OsString>,
    pub is_offline: bool,
    pub is_packaging: bool,
}

impl Outer {
    /// Knows nothing outside a build script, or under another build system.
    pub fn find() -> Self {
        Self::of_parent().unwrap_or_default()
    }

    #[cfg(target_os = "linux")]
    fn of_parent() -> Option<Self> {
        let parent = crate::system::env::cargo_process()?;
        let words = std::fs::read(parent.join("cmdline")).ok()?;
        let words = String::from_utf8_lossy(&words);
        Some(Self::parse(&Vec::from_iter(words.split('\0').skip(1)), &parent.join("cwd").read_link().ok()?))
    }

    #[cfg(not(target_os = "linux"))]
    fn of_parent() -> Option<Self> {
        None
    }

    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    fn parse(words: &[&str], folder: &Path) -> Self {
        let words = words.split(|&word| word == "--").next().unwrap_or_default();
        let values = |option: &'static str| {
            let value = move |(index, word): (usize, &&str)| match word.strip_prefix(option)? {
                "" => words.get(index + 1).map(OsString::from),
                rest => rest.strip_prefix('=').map(OsString::from),
            };
            words.iter().enumerate().filter_map(value)
        };
        let configuration = Vec::from_iter(values("--config"));
        let is_offline = words.iter().any(|word| ["--offline", "--frozen"].contains(word));
        let is_value = |word: &str| configuration.iter().any(|value| value == word);
        let subcommand = words.iter().copied().find(|word| !word.starts_with('-') && !is_value(word));
        let is_packaging = matches!(subcommand, Some("package" | "publish"));
        if subcommand == Some("install") {
            // It ignores the folder that it was started in.
            let project = values("--path").next().map(|path| folder.join(path));
            let anchor =
                |value: OsString| if folder.join(&value).is_file() { folder.join(value).into() } else { value };
            let configuration = configuration.into_iter().map(anchor).collect();
            return Self { folder: project.clone(), project, configuration, is_offline, is_packaging };
        }
        let project = values("--manifest-path").next().map_or_else(|| folder.to_owned(), |path| folder.join(path));
        Self { folder: Some(folder.to_owned()), project: Some(project), configuration, is_offline, is_packaging }
    }
}

#[test]
fn the_options_that_matter_are_read() {
    let parse = |line: &str| Outer::parse(&Vec::from_iter(line.split(' ')), Path::new("/here"));
    let outer = parse("--config a=1 run --frozen --config=b=2 --manifest-path app/Cargo.toml -- --config c=3");
    assert_eq!(outer.configuration, ["a=1", "b=2"]);
    assert_eq!((outer.folder, outer.project), (Some("/here".into()), Some("/here/app/Cargo.toml".into())));
    assert!(outer.is_offline && !parse("run -- --offline").is_offline);
    assert!(parse("-v publish").is_packaging && !parse("build --package publish").is_packaging);
    assert_eq!(parse("install tool"), Outer::default());
    assert_eq!(parse("install --path tool").folder, Some("/here/tool".into()));
    assert_eq!(parse("build --bin install").folder, Some("/here".into()));
}
