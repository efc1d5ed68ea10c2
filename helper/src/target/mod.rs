//! GPU targets and PTX versions: the one table of them, and the ways people spell them.

pub mod native;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

pub const TRIPLE: &str = "nvptx64-nvidia-cuda";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PtxVersion {
    pub major: u8,
    pub minor: u8,
}

pub const fn ptx(major: u8, minor: u8) -> PtxVersion {
    PtxVersion { major, minor }
}

impl PtxVersion {
    /// The oldest that is emitted: it has the warp and barrier instructions that the device crate uses.
    pub const FLOOR: Self = ptx(6, 3);
    pub const NEWEST: Self = ptx(9, 0);

    pub fn is_known(self) -> bool {
        matches!((self.major, self.minor), (6, 3..=5) | (7 | 8, 0..=8) | (9, 0))
    }
}

impl fmt::Display for PtxVersion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// Which GPUs a target's code runs on, from the most to the fewest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Variant {
    /// Every later GPU.
    Plain,
    /// `f`: the later members of its family.
    Family,
    /// `a`: that GPU alone.
    Specific,
}

/// Each sm number, with the oldest PTX that knows it as a plain, an `f` and an `a` target.
const TABLE: [(u32, [Option<PtxVersion>; 3]); 21] = {
    const fn plain(version: PtxVersion) -> [Option<PtxVersion>; 3] {
        [Some(version), None, None]
    }
    const fn all(version: PtxVersion, family: PtxVersion) -> [Option<PtxVersion>; 3] {
        [Some(version), Some(family), Some(version)]
    }
    [
        (50, plain(ptx(4, 0))),
        (52, plain(ptx(4, 1))),
        (53, plain(ptx(4, 2))),
        (60, plain(ptx(5, 0))),
        (61, plain(ptx(5, 0))),
        (62, plain(ptx(5, 0))),
        (70, plain(ptx(6, 0))),
        (72, plain(ptx(6, 1))),
        (75, plain(ptx(6, 3))),
        (80, plain(ptx(7, 0))),
        (86, plain(ptx(7, 1))),
        (87, plain(ptx(7, 4))),
        (88, plain(ptx(9, 0))),
        (89, plain(ptx(7, 8))),
        (90, [Some(ptx(7, 8)), None, Some(ptx(8, 0))]),
        (100, all(ptx(8, 6), ptx(8, 8))),
        (101, all(ptx(8, 6), ptx(8, 8))),
        (103, all(ptx(8, 8), ptx(8, 8))),
        (110, all(ptx(9, 0), ptx(9, 0))),
        (120, all(ptx(8, 7), ptx(8, 8))),
        (121, all(ptx(8, 8), ptx(8, 8))),
    ]
};

/// A GPU architecture to compile for, such as `sm_80` or `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    sm: u32,
    variant: Variant,
}

impl Target {
    /// Every target, oldest first.
    pub fn all() -> impl Iterator<Item = Self> {
        let variants = [Variant::Plain, Variant::Family, Variant::Specific];
        let candidates = TABLE.iter().flat_map(move |&(sm, _)| variants.map(|variant| Self { sm, variant }));
        candidates.filter(|target| target.first_ptx().is_some())
    }

    /// The compute capability without its dot: 90 for `sm_90` and `sm_90a`.
    pub fn sm(self) -> u32 {
        self.sm
    }

    pub(crate) fn is_plain(self) -> bool {
        self.variant == Variant::Plain
    }

    fn first_ptx(self) -> Option<PtxVersion> {
        TABLE.iter().find(|(sm, _)| *sm == self.sm)?.1[self.variant as usize]
    }

    /// The oldest PTX version to emit for it.
    pub(crate) fn oldest_ptx(self) -> PtxVersion {
        self.first_ptx().map_or(PtxVersion::FLOOR, |version| version.max(PtxVersion::FLOOR))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sm_{}{}", self.sm, ["", "f", "a"][self.variant as usize])
    }
}

/// Takes `sm_90`, `SM90`, `compute_90`, `90` and `9.0`, and also CMake's `90-real` and PyTorch's `9.0+PTX`.
impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_lowercase();
        let bare = ["sm", "compute"].iter().find_map(|prefix| lower.strip_prefix(prefix)).unwrap_or(&lower);
        let bare = ["-real", "-virtual", "+ptx"].iter().find_map(|suffix| bare.strip_suffix(suffix)).unwrap_or(bare);
        let bare = bare.strip_prefix(['_', '-']).unwrap_or(bare);
        let spells = |target: &Self| {
            let number = &target.to_string()["sm_".len()..];
            let (major, minor) = number.split_at((target.sm / 10).to_string().len());
            bare == number || bare == format!("{major}.{minor}")
        };
        Self::all().find(spells).ok_or_else(|| bad_list(format!("`{}` is not a GPU target", text.escape_debug())))
    }
}

fn bad_list(problem: String) -> Error {
    let valid: Vec<_> = Target::all().map(|target| target.to_string()).collect();
    Error::setting(problem, format!("choose from {}, or `native` for this machine's GPUs", valid.join(", ")))
}

/// Reads lists of targets into one that is sorted and has no repeats.
pub fn parse_lists(lists: &[String], native: impl Fn() -> Result<Vec<Target>>) -> Result<Vec<Target>> {
    // Quotes, brackets and a byte order mark come along when a list is pasted from a file or a program.
    let separator = |c: char| c.is_whitespace() || ",;\"'[]\u{feff}".contains(c);
    let mut targets = Vec::new();
    for word in lists.iter().flat_map(|list| list.split(separator)).filter(|word| !word.is_empty()) {
        if word.eq_ignore_ascii_case("native") { targets.extend(native()?) } else { targets.push(word.parse()?) }
    }
    targets.sort();
    targets.dedup();
    if targets.is_empty() { Err(bad_list("the list of GPU targets is empty".into())) } else { Ok(targets) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(list: &str) -> Result<String> {
        let targets = parse_lists(&[list.into()], || Ok(vec!["sm_86".parse()?]))?;
        Ok(targets.iter().map(Target::to_string).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn spellings_of_one_target() {
        let spellings = ["SM_90", "90", "9.0", "compute_90", "sm90", "sm-90", " sm_90 ", "90-real", "9.0+PTX"];
        for list in spellings.into_iter().chain(["sm_90;90 9.0,\r\n", "\u{feff}[\"sm_90\", 'sm_90']"]) {
            assert_eq!(parse(list).unwrap(), "sm_90", "{list:?}");
        }
    }

    #[test]
    fn lists_are_sorted_and_keep_variants_apart() {
        assert_eq!(parse("12.0f, 9.0a; Native sm_90 100").unwrap(), "sm_86 sm_90 sm_90a sm_100 sm_120f");
    }

    #[test]
    fn mistakes_list_the_valid_targets() {
        for list in ["sm_9O", "", " , ", "sm_35", "sm_80a", "sm_90f", "9", "1.00", "8,6", "sm_ 90"] {
            let error = parse(list).unwrap_err().to_string();
            assert!(error.contains("sm_75, sm_80") && error.contains("native"), "{list:?}: {error}");
        }
    }

    #[test]
    fn the_table_has_every_target_that_llvm_knows_from_sm_70() {
        let rustc = crate::system::toolchain::Toolchain::find().unwrap();
        let listing = rustc.rustc().args(["--print", "target-cpus", "--target", TRIPLE]).output().unwrap().stdout;
        let listing = String::from_utf8(listing).unwrap();
        let is_recent = |name: &&str| name[3..].trim_end_matches(['a', 'f']).parse::<u32>().unwrap() >= 70;
        let known: Vec<_> =
            listing.split_whitespace().filter(|word| word.starts_with("sm_")).filter(is_recent).collect();
        // Newer versions of rustc list none before sm_70, which their LLVM still has.
        let ours = Target::all().filter(|it| it.sm >= 70 && it.oldest_ptx() <= crate::versions::linked().newest_ptx);
        assert_eq!(parse(&known.join(" ")).unwrap().split(' ').count(), ours.count());
    }
}
