//! Cuts the linked program into a module for each group of kernels, and each of those into parts.
//!
//! Each group gets its own copy of all that it reaches. That is invisible for code, for read-only data, for shared memory,
//! and for a `#[constant]`, whose copies the runtime keeps alike. Copies of any other static would drift apart, so two
//! groups may not use one.

mod keys;
mod parts;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::analysis::Reach;
use crate::analysis::symbols::GROUP_ATTRIBUTE;
use crate::artifacts::{Group, Piece, Symbols};
use crate::job::Settings;
use crate::llvm::{Ir, Session, Space, Value, extract};
use crate::passes::simplify;
use crate::support::error::diagnostic::Diagnostic;
use crate::support::error::{Error, Result};
use crate::support::system::files;
use crate::support::system::jobs::in_parallel;

/// How far to take a program apart.
#[derive(Clone, Copy)]
pub struct Depth {
    pub has_groups: bool,
    /// Whether the passes treat each part by itself. If not, a piece is one part.
    pub is_separable: bool,
    pub wants_keys: bool,
}

/// The default group comes first, even if it is empty, and the others by name.
pub fn split(bitcode: &Path, settings: &Settings, depth: Depth) -> Result<Vec<Piece>> {
    if !depth.has_groups {
        return Ok(vec![piece(None, bitcode.to_owned(), depth)?]);
    }
    let (session, mut whole) = (Session::new(), files::read(bitcode)?);
    let ir = session.read(&whole)?;
    if ir.variables().into_iter().any(|it| it.is_defined() && (it.is_visible() || must_be_one(it))) {
        // Inlining may show that a group does not use such a static after all.
        simplify::simplify(&ir, settings)?;
        whole = ir.bitcode();
    }
    let groups = plan(&ir)?;
    let modules = extract::each(&whole, &Vec::from_iter(groups.values()), |ir| Ok(ir.bitcode()))?;
    let pieces = in_parallel(&Vec::from_iter(groups.keys().zip(modules)), |(group, module)| {
        let file = bitcode.with_extension(group.as_ref().map_or("group.bc".into(), |name| format!("group-{name}.bc")));
        files::write(&file, module)?;
        piece((*group).clone(), file, depth)
    });
    pieces.into_iter().collect()
}

fn piece(group: Group, bitcode: PathBuf, depth: Depth) -> Result<Piece> {
    let session = Session::new();
    let ir = session.read(&files::read(&bitcode)?)?;
    let unseen = parts::unseen_constants(&ir);
    let is_cut = depth.is_separable && ir.can_be_cut();
    let components = if is_cut { parts::components(&ir, &unseen) } else { vec![ir.definitions()] };
    let symbols =
        |members: &[Value]| Symbols::from_iter(members.iter().filter(|it| it.is_visible()).map(|it| it.name()));
    let mut parts = Vec::from_iter(components.into_iter().map(|members| (symbols(&members), members)));
    parts.retain(|(symbols, _)| !symbols.is_empty());
    parts.sort_by(|a, b| a.0.cmp(&b.0));
    let keys = if depth.wants_keys { keys::keys(&ir, &parts, &unseen)? } else { Vec::new() };
    Ok(Piece { group, bitcode, is_cut, parts: parts.into_iter().map(|(symbols, _)| symbols).collect(), keys })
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
        if variable.is_visible() && !plans.placed.contains(&variable) {
            plans.add(variable, None);
        }
    }
    if plans.problems.is_empty() { Ok(plans.symbols) } else { Err(Error::Invalid(plans.problems)) }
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
            if global.is_visible() {
                self.placed.insert(global);
                self.symbols.entry(group.clone()).or_default().insert(global.name());
            }
            if must_be_one(global) {
                let (owner, user) = self.owners.entry(global).or_insert_with(|| (group.clone(), root));
                if *owner != group && self.refused.insert(global) {
                    self.problems.push(shared_static(global, (owner, *user), (&group, &reach)));
                }
            }
        }
    }
}

/// Whether copies of it could drift apart.
fn must_be_one(global: Value) -> bool {
    let may_be_copied = [Space::Shared, Space::Constant].into_iter().any(|space| global.points_into(space));
    // The tables of libdevice are never written, but do not say so.
    let is_table = global.is_read_only() || global.name().starts_with("__cudart_");
    global.is_variable() && !is_table && !may_be_copied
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
