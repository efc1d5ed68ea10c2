//! Keeps each part's finished PTX for the next build, so that an edit costs only the kernels that it changes.
//!
//! Nothing goes by names or dates of sources. A part is reused if its [`Key`] is the same, and so are the settings, the
//! toolchain and the build script. Each group has one file, which is replaced in one step. A file that no longer has its
//! checksum counts as missing.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use warpsmith_ptx::Target;

use crate::artifacts::{Fragment, Key, Piece};
use crate::job::{Settings, llvm_options};
use crate::support::error::Result;
use crate::support::system::toolchain::Toolchain;
use crate::support::system::{env, files};
use crate::support::{cache, wire};

/// One part's code for each target, in order.
pub type Fragments = Vec<Fragment>;

#[derive(Serialize, Deserialize)]
struct Contents {
    /// All that is the same for every part.
    stamp: String,
    parts: Vec<(Key, Fragments)>,
}

pub struct Store {
    folder: PathBuf,
    stamp: String,
}

impl Store {
    /// `None` for a build that must do all of its work.
    pub fn open(
        folder: &Path,
        toolchain: &Toolchain,
        settings: &BTreeMap<Target, Settings>,
        wants_facts: bool,
    ) -> Result<Option<Self>> {
        let is_plain =
            |it: &Settings| it.additions.is_repeatable() && !it.llvm_args.iter().any(|it| llvm_options::uses_files(it));
        let script = std::env::current_exe().and_then(|path| Ok((path.metadata()?.modified()?, path)));
        let (Ok(script), true) = (script, env::is_incremental() && settings.values().all(is_plain)) else {
            return files::remove_dir(folder).map(|()| None);
        };
        if !folder.is_dir() {
            files::reset_dir(folder)?;
        }
        let stamp = format!("{script:?}\n{}\n{settings:?}\n{wants_facts}", toolchain.description);
        Ok(Some(Self { folder: folder.to_owned(), stamp }))
    }

    fn file(&self, piece: &Piece) -> PathBuf {
        self.folder.join(format!("{}.parts", piece.group.as_deref().unwrap_or_default()))
    }

    /// For each part of a piece, the last build's code with today's lines, if it computes the same.
    pub fn load(&self, piece: &Piece) -> Vec<Option<Fragments>> {
        let read = || {
            let bytes = files::read(&self.file(piece)).ok()?;
            let (body, sum) = bytes.split_last_chunk()?;
            (cache::checksum(body).to_le_bytes() == *sum).then_some(())?;
            wire::from_bytes::<Contents>(body).ok().filter(|contents| contents.stamp == self.stamp)
        };
        let parts = read().map(|contents| contents.parts).unwrap_or_default();
        let mut by_hash: HashMap<_, _> = parts.into_iter().map(|part| (part.0.hash, part)).collect();
        let reuse = |new: &Key| {
            let (old, fragments) = by_hash.remove(&new.hash)?;
            if old.lines == new.lines {
                return Some(fragments);
            }
            let pairs = old.lines.iter().zip(&new.lines);
            let lines: HashMap<_, _> =
                pairs.map(|(&(file, old), &(_, line))| ((&*new.files[file], old), line)).collect();
            fragments.into_iter().map(|it| it.moved(|file, line| lines.get(&(file, line)).copied())).collect()
        };
        piece.keys.iter().map(reuse).collect()
    }

    pub fn save(&self, piece: &Piece, parts: Vec<Fragments>) -> Result<()> {
        let contents = Contents { stamp: self.stamp.clone(), parts: piece.keys.iter().cloned().zip(parts).collect() };
        let mut bytes = wire::to_bytes(&contents)?;
        bytes.extend(cache::checksum(&bytes).to_le_bytes());
        let partial = self.file(piece).with_added_extension("partial");
        files::write(&partial, bytes)?;
        files::rename(&partial, &self.file(piece))
    }
}
