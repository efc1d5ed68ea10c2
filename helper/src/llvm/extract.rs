//! Copies some of a program's symbols, with all that they reach, into a module of their own, and links such modules.

use std::collections::{BTreeSet, HashSet};

use super::{Ir, Linkage, Session, Value};
use crate::support::error::Result;
use crate::support::system::jobs::in_parallel;

/// A cut reads the symbols of all that it is cut from, and a link walks all that it adds to. So many modules are made and
/// linked in levels, of at most this many.
const CUTS: usize = 32;

/// Ends a function's own name, where it has been made unique. For NVPTX, LLVM would add a bare number.
pub(super) const COPY_MARK: &str = ".copy$";

type Names = BTreeSet<String>;

/// What `finish` makes of the module of each set of symbols.
pub fn each<T: Send>(from: &[u8], sets: &[&Names], finish: impl Fn(&Ir) -> Result<T> + Sync) -> Result<Vec<T>> {
    let results = in_parallel(&shares(sets), |sets| take_apart(from, sets, &finish));
    Ok(results.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

pub fn link_again<'c>(session: &'c Session, modules: &[Vec<u8>]) -> Result<Ir<'c>> {
    if let [module] = modules {
        return session.read(module);
    }
    let whole = session.empty()?;
    for modules in shares(modules) {
        let other = link_again(session, modules)?;
        for copy in other.defined_functions().filter(|it| it.is_local() && whole.global(&it.name()).is_some()) {
            copy.rename(&(copy.name() + COPY_MARK));
        }
        whole.link(other)?;
    }
    Ok(whole)
}

/// Divides a list for one level of cuts.
fn shares<T>(list: &[T]) -> Vec<&[T]> {
    list.chunks(list.len().div_ceil(CUTS).max(1)).collect()
}

fn take_apart<T>(from: &[u8], sets: &[&Names], finish: &impl Fn(&Ir) -> Result<T>) -> Result<Vec<T>> {
    if sets.len() == 1 {
        return extract(from, sets, finish).map(|result| vec![result]);
    }
    let bitcode = extract(from, sets, |ir| Ok(ir.bitcode()))?;
    let results = shares(sets).into_iter().map(|sets| take_apart(&bitcode, sets, finish));
    Ok(results.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// What `finish` makes of one module for all these sets. The linker reads and copies only what they reach.
fn extract<T>(from: &[u8], sets: &[&Names], finish: impl FnOnce(&Ir) -> Result<T>) -> Result<T> {
    let wanted: HashSet<_> = sets.iter().copied().flatten().collect();
    let session = Session::new();
    let (part, whole) = (session.empty()?, session.read_lazily(from)?);
    for global in whole.definitions().into_iter().filter(|&it| it.is_visible() && !wanted.contains(&it.name())) {
        global.set_linkage(Linkage::LLVMLinkOnceODRLinkage);
    }
    part.link(whole)?;
    renumber(&part);
    finish(&part)
}

/// Takes out the numbers that count things in the rest of the program, so that the module stays the same when the rest
/// changes. None of them reaches the PTX.
fn renumber(part: &Ir) {
    let stem = |variable: Value| match variable.name() {
        name if variable.is_read_only() || name.starts_with("anon.") => Some("anon"),
        name if name.trim_end_matches(|c: char| c == '.' || c.is_numeric()) == "shared" => Some("shared"),
        _ => None,
    };
    let locals = part.variables().into_iter().filter(|variable| variable.is_local());
    let numbered: Vec<_> = locals.filter_map(|variable| Some((variable, stem(variable)?))).collect();
    numbered.iter().for_each(|(variable, _)| variable.rename(""));
    numbered.iter().enumerate().for_each(|(index, (variable, stem))| variable.rename(&format!("{stem}.{index}")));
}
