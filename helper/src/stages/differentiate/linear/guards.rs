//! Finds the tangents that a result may not use, such as those in the arm of a selection.
//!
//! In reverse their weight is then zero. Their values may be infinite or NaN, which is often why they are not used, and zero times
//! those is NaN. So their products are guarded.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::region::Region;
use super::graph::{Graph, Id, Step};
use super::operations::Operation;

/// A use at the end of a block's edge to another, or in a block.
type Use = (Id, Option<usize>, usize);

pub fn may_be_unused(region: &Region, graph: &Graph, nodes: &[Id], results: &[Id]) -> FxHashSet<Id> {
    let number = |id: Id| region.flow.number(graph.nodes[id].block()).expect("it is in the region");
    let mut uses = FxHashMap::<Id, Vec<Use>>::default();
    for &id in nodes {
        let mut note = |input: Id, from| uses.entry(input).or_default().push((id, from, number(id)));
        match &graph.nodes[id].step {
            Step::Sum(terms) => terms.iter().filter(|it| !it.1.can_drop()).for_each(|it| note(it.0, None)),
            Step::Phi(edges) => edges
                .iter()
                .filter_map(|it| Some((it.0?, it.1)))
                .for_each(|(it, from)| note(it, region.flow.number(from))),
            // What is stored or shuffled may never be read.
            Step::Effect(Operation::Add(_), Some(input), _) if results.contains(&id) => note(*input, None),
            Step::Effect(..) => {}
        }
    }
    let (mut unused, mut changed) = (FxHashSet::default(), true);
    while std::mem::take(&mut changed) {
        for &id in nodes.iter().rev().filter(|id| !results.contains(id)) {
            let sure = uses.get(&id).into_iter().flatten().filter(|it| !unused.contains(&it.0));
            if !unused.contains(&id) && can_avoid(region, number(id), &Vec::from_iter(sure.map(|it| (it.1, it.2)))) {
                changed = unused.insert(id);
            }
        }
    }
    unused
}

/// Whether a path from a block comes to the region's end, or back to the block, without any of these uses.
fn can_avoid(region: &Region, start: usize, uses: &[(Option<usize>, usize)]) -> bool {
    let (mut pending, mut seen) = (vec![start], FxHashSet::default());
    while let Some(block) = pending.pop() {
        if uses.contains(&(None, block)) || !seen.insert(block) {
            continue;
        }
        for &next in region.flow.blocks[block].successors.iter().filter(|&&next| !uses.contains(&(Some(block), next))) {
            if next == start || region.flow.blocks[next].value == region.end.block() {
                return true;
            }
            pending.extend(region.blocks.binary_search(&next).is_ok().then_some(next));
        }
    }
    false
}
