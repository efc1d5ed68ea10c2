//! Cuts the linked program into a module for each group of kernels.
//!
//! Each gets its own copy of all that it reaches. That is invisible for code, for read-only data, for shared memory,
//! and for a `#[constant]`, whose copies the runtime keeps alike. Copies of any other static would drift apart, so two
//! groups may not use one.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::files;
use crate::jobs::in_parallel;
use crate::llvm::{Ir, Linkage, Session, Space, Value};
use crate::target::Target;
use crate::validate::Reach;

/// On an entry that names a group.
pub const GROUP_ATTRIBUTE: &str = "warpsmith.group";
/// A cut reads the symbols of all that it is cut from. So many pieces are made in rounds, of at most this many cuts.
const CUTS: usize = 32;

/// `None` is the default group.
pub type Group = Option<String>;

/// What becomes one PTX module for each target.
#[derive(Clone)]
pub struct Piece {
    pub group: Group,
    pub bitcode: PathBuf,
}

/// The names of kernels and visible statics.
pub type Symbols = BTreeSet<String>;

/// Names the files of one group for one target.
pub fn label(target: Target, group: &Group) -> String {
    group.as_ref().map_or_else(|| target.to_string(), |group| format!("{target}.{group}"))
}

/// The default group comes first, even if it is empty, and the others by name.
pub fn split(bitcode: &Path, has_groups: bool) -> Result<Vec<Piece>> {
    if !has_groups {
        return Ok(vec![Piece { group: None, bitcode: bitcode.to_owned() }]);
    }
    let (groups, symbols): (Vec<_>, Vec<_>) = plan(&Session::new().read(&files::read(bitcode)?)?)?.into_iter().unzip();
    let files = extract_each(bitcode, &symbols, &bitcode.with_extension("groups"))?;
    Ok(groups.into_iter().zip(files).map(|(group, bitcode)| Piece { group, bitcode }).collect())
}

fn plan(ir: &Ir) -> Result<BTreeMap<Group, Symbols>> {
    let mut plans = Planner { symbols: [(None, BTreeSet::new())].into(), ..Planner::default() };
    let mut kernels = ir.kernels();
    kernels.sort_by_cached_key(|kernel| kernel.name());
    for kernel in kernels {
        plans.add(kernel, kernel.text(GROUP_ATTRIBUTE));
    }
    // The host may still set and read a static that no kernel uses.
    for variable in ir.variables() {
        if is_visible(variable) && !plans.placed.contains(&variable) {
            plans.add(variable, None);
        }
    }
    if plans.problems.is_empty() { Ok(plans.symbols) } else { Err(Error::Invalid(plans.problems)) }
}

pub fn is_visible(global: Value) -> bool {
    global.is_defined() && global.linkage() == Linkage::LLVMExternalLinkage
}

#[derive(Default)]
struct Planner<'c> {
    symbols: BTreeMap<Group, Symbols>,
    placed: HashSet<Value<'c>>,
    /// For each static that kernels may write, its group and the first root there that reaches it.
    owners: HashMap<Value<'c>, (Group, Value<'c>)>,
    refused: HashSet<Value<'c>>,
    problems: Vec<Diagnostic>,
}

impl<'c> Planner<'c> {
    fn add(&mut self, root: Value<'c>, group: Group) {
        let reach = Reach::from(root);
        for &global in reach.globals().iter().filter(|global| global.is_defined()) {
            if is_visible(global) {
                self.placed.insert(global);
                self.symbols.entry(group.clone()).or_default().insert(global.name());
            }
            if global.is_variable() && !global.is_read_only() && !is_in_either(global, [Space::Shared, Space::Constant])
            {
                let (owner, user) = self.owners.entry(global).or_insert_with(|| (group.clone(), root));
                if *owner != group && self.refused.insert(global) {
                    self.problems.push(shared_static(global, (owner, *user), (&group, &reach)));
                }
            }
        }
    }
}

fn is_in_either(variable: Value, spaces: [Space; 2]) -> bool {
    spaces.into_iter().any(|space| variable.points_into(space))
}

fn shared_static<'c>(variable: Value<'c>, first: (&Group, Value<'c>), second: (&Group, &Reach<'c>)) -> Diagnostic {
    let describe = |group: &Group| group.as_ref().map_or("the default group".into(), |name| format!("group `{name}`"));
    let (one, other, site) = (describe(first.0), describe(second.0), second.1.site(variable));
    Diagnostic {
        message: format!(
            "the static `{}` is used by {one} and by {other}, which would each change a copy",
            variable.path()
        ),
        location: site.location,
        notes: vec![site.chain, format!("also {}", Reach::from(first.1).site(variable).chain)],
        help: "put these kernels in one group, or pass the data as a buffer; if only the host writes it, make it a \
               `#[constant]`"
            .into(),
    }
}

/// A file in `folder` for each set of symbols, with all that those reach.
pub fn extract_each(from: &Path, sets: &[Symbols], folder: &Path) -> Result<Vec<PathBuf>> {
    files::reset_dir(folder)?;
    let sets: Vec<_> = sets.iter().enumerate().collect();
    let files = in_parallel(&shares(&sets), |sets| take_apart(from, sets, folder));
    Ok(files.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

/// Divides a list for one round of cuts.
fn shares<T>(list: &[T]) -> Vec<&[T]> {
    list.chunks(list.len().div_ceil(CUTS).max(1)).collect()
}

fn take_apart(from: &Path, sets: &[(usize, &Symbols)], folder: &Path) -> Result<Vec<PathBuf>> {
    let path = folder.join(format!("{}-{}.bc", sets[0].0, sets.len()));
    let wanted: HashSet<_> = sets.iter().flat_map(|(_, symbols)| symbols.iter().map(String::as_str)).collect();
    extract(from, |name| wanted.contains(name), &path)?;
    if sets.len() == 1 {
        return Ok(vec![path]);
    }
    let files = shares(sets).into_iter().map(|sets| take_apart(&path, sets, folder));
    Ok(files.collect::<Result<Vec<_>>>()?.concat())
}

pub fn extract(from: &Path, is_wanted: impl Fn(&str) -> bool, to: &Path) -> Result<()> {
    let session = Session::new();
    let part = session.empty()?;
    link_wanted(&part, &files::read(from)?, is_wanted)?;
    renumber(&part);
    part.write(to)
}

/// Takes out the numbers that count things in the rest of the program, so that the file stays the same when the rest
/// changes. None of them reaches the PTX.
fn renumber(part: &Ir) {
    part.instructions().into_iter().filter(|it| it.is_call()).for_each(Value::forget_source_offset);
    let stem = |variable: Value| match variable.name() {
        name if name.starts_with("anon.") => Some("anon"),
        name if name.trim_end_matches(|c: char| c == '.' || c.is_numeric()) == "shared" => Some("shared"),
        _ => None,
    };
    let locals = part.variables().into_iter().filter(|variable| variable.is_local());
    let numbered: Vec<_> = locals.filter_map(|variable| Some((variable, stem(variable)?))).collect();
    numbered.iter().for_each(|(variable, _)| variable.rename(""));
    numbered.iter().enumerate().for_each(|(index, (variable, stem))| variable.rename(&format!("{stem}.{index}")));
}

/// The linker reads and copies only what the wanted symbols reach.
pub fn link_wanted(ir: &Ir, bitcode: &[u8], is_wanted: impl Fn(&str) -> bool) -> Result<()> {
    let whole = ir.session().read_lazily(bitcode)?;
    for global in whole.definitions().into_iter().filter(|&it| is_visible(it) && !is_wanted(&it.name())) {
        global.set_linkage(Linkage::LLVMLinkOnceODRLinkage);
    }
    ir.link(whole)
}
