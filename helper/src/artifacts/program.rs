//! The linked device program, and what it is cut into.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use warpsmith_ptx::Target;

use super::Group;

/// The size of the largest constant of which each part gets its own copy.
pub const MAX_COPIED_BYTES: u64 = 256;

/// The names of kernels and visible statics.
pub type Symbols = BTreeSet<String>;

/// The whole device program, ready for any target.
pub struct Program {
    pub crate_name: String,
    pub bitcode: PathBuf,
    /// Where additions make the program differ, each target's own.
    pub per_target: BTreeMap<Target, PathBuf>,
    pub has_groups: bool,
    pub kernels: Vec<Fingerprinted>,
    pub variables: Vec<Fingerprinted>,
}

impl Program {
    pub fn bitcode_for(&self, target: Target) -> &Path {
        self.per_target.get(&target).unwrap_or(&self.bitcode)
    }
}

/// Something that has a handle on the host.
pub struct Fingerprinted {
    pub name: String,
    pub fingerprint: u64,
}

/// What becomes one PTX module for each target.
pub struct Piece {
    pub group: Group,
    pub bitcode: PathBuf,
    /// Whether its parts are simplified apart. If not, it has no more than one.
    pub is_cut: bool,
    /// What can be compiled apart from the rest, in the order of the first symbols.
    pub parts: Vec<Symbols>,
    /// Of each part, if they were asked for.
    pub keys: Vec<Key>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Key {
    /// Parts with one hash compile to the same code, but for their lines.
    pub hash: u64,
    pub files: Vec<String>,
    /// Each line of the part, with the index of its file. Those of parts with one hash correspond by position.
    pub lines: Vec<(usize, u32)>,
}
