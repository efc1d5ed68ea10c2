//! Spares the reverse pass a loop that carries few floats, such as a sum.
//!
//! Such a loop can carry its floats' derivatives by each tangent that enters it, as plain numbers. After it, a tangent is the sum of
//! those numbers times the entering ones. So it runs once and needs no tape, as in a gradient that is derived by hand.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::region::Region;
use super::graph::{Factor, Graph, Id, Step, Writer};
use super::operations::Operation;
use crate::analysis::Loop;
use crate::llvm::{Builder, FloatPredicate, Ir, Value};

/// Each carried float costs a sweep over the loop's body.
const MAX_CARRIED: usize = 4;
/// Each of the numbers takes a register.
const MAX_NUMBERS: usize = 64;

/// A number for each tangent that enters the loop.
type Numbers<'c> = BTreeMap<Id, Value<'c>>;

pub fn accumulate<'c>(ir: &Ir<'c>, region: &Region<'c>, graph: &mut Graph<'c>, may_fuse: bool) {
    let flow = &region.flow;
    for which in flow.loops().iter().filter(|it| region.has_block(flow.blocks[it.header].value)) {
        if let Some(entering) = plan(region, graph, which) {
            rewrite(ir, region, graph, which, &entering, may_fuse);
        }
    }
}

fn is_in<'c>(region: &Region<'c>, which: &Loop, block: Value<'c>) -> bool {
    region.flow.number(block).is_some_and(|it| which.blocks.contains(&it))
}

/// For each phi in the loop and at its exits, the tangents from before the loop that it depends on.
fn plan<'c>(region: &Region<'c>, graph: &Graph<'c>, which: &Loop) -> Option<BTreeMap<Id, Vec<Id>>> {
    let is_inside = |id: Id| is_in(region, which, graph.nodes[id].block());
    let is_exit =
        |id: Id| matches!(&graph.nodes[id].step, Step::Phi(edges) if edges.iter().any(|it| is_in(region, which, it.1)));
    let headers = FxHashSet::from_iter(region.flow.loops().iter().map(|it| region.flow.blocks[it.header].value));
    let mut nodes = graph.behind(&graph.roots, |_| true);
    nodes.retain(|&id| is_inside(id) || is_exit(id));
    let has_effect = |&id: &Id| matches!(graph.nodes[id].step, Step::Effect(operation, ..) if !matches!(operation, Operation::Barrier | Operation::WarpBarrier));
    let is_carried =
        |id: &Id| is_inside(*id) && graph.nodes[*id].is_phi() && headers.contains(&graph.nodes[*id].block());
    // Of nested loops, each has its own phi for a sum.
    let mut carried = FxHashMap::<_, usize>::default();
    nodes.iter().filter(|id| is_carried(id)).for_each(|&id| *carried.entry(graph.nodes[id].block()).or_default() += 1);
    if nodes.iter().any(has_effect) || carried.values().any(|&count| count > MAX_CARRIED) {
        return None;
    }
    let entering = |phi: Id| {
        let mut behind = graph.behind(&graph.nodes[phi].inputs(), is_inside);
        behind.retain(|&id| !is_inside(id));
        (phi, behind)
    };
    let entering = BTreeMap::from_iter(nodes.into_iter().filter(|&id| graph.nodes[id].is_phi()).map(entering));
    let mut numbers = FxHashMap::<_, usize>::default();
    entering.iter().for_each(|(&phi, all)| *numbers.entry(graph.nodes[phi].block()).or_default() += all.len());
    numbers.values().all(|&count| count <= MAX_NUMBERS).then_some(entering)
}

fn rewrite<'c>(
    ir: &Ir<'c>,
    region: &Region<'c>,
    graph: &mut Graph<'c>,
    which: &Loop,
    entering: &BTreeMap<Id, Vec<Id>>,
    may_fuse: bool,
) {
    let zero = |id: Id| Value::of(graph.nodes[id].ty.const_zero());
    let new_phis = |(&phi, all): (&Id, &Vec<Id>)| {
        let at = Builder::before(graph.nodes[phi].block().body().next().expect("a block has an end"));
        (phi, Numbers::from_iter(all.iter().map(|&id| (id, at.empty_phi_like(zero(id))))))
    };
    let phis = BTreeMap::from_iter(entering.iter().map(new_phis));
    let is_inside = |id: Id| is_in(region, which, graph.nodes[id].block());
    let mut sweeps = FxHashMap::<_, Numbers>::default();
    for (&phi, own) in &phis {
        let Step::Phi(edges) = &graph.nodes[phi].step else { continue };
        for &(tangent, from) in edges {
            let write = Writer { ir, at: Builder::before(from.end()), may_fuse };
            let numbers = sweeps.entry((tangent, from));
            let numbers = numbers
                .or_insert_with(|| tangent.map(|it| sweep(graph, it, &is_inside, &phis, &write)).unwrap_or_default());
            own.iter()
                .for_each(|(&id, number)| number.add_incoming(numbers.get(&id).copied().unwrap_or(zero(id)), from));
        }
    }
    for (phi, own) in Vec::from_iter(phis.into_iter().filter(|&(phi, _)| !is_inside(phi))) {
        graph.nodes[phi].step = Step::Sum(own.into_iter().map(|(id, number)| (id, Factor::Carried(number))).collect());
    }
}

/// The derivatives of one tangent by those that enter the loop. It goes back to them, or to a phi, which has its own.
fn sweep<'c>(
    graph: &Graph<'c>,
    last: Id,
    is_inside: &impl Fn(Id) -> bool,
    phis: &BTreeMap<Id, Numbers<'c>>,
    write: &Writer<'_, 'c>,
) -> Numbers<'c> {
    // Each weight comes with whether a selection can make it zero, and with it its product with an infinite factor.
    let mut weights = FxHashMap::from_iter([(last, (Value::of(graph.nodes[last].ty.const_float(1.0)), false))]);
    let all = graph.behind(&[last], |id| is_inside(id) && !graph.nodes[id].is_phi());
    for id in all.into_iter().rev().filter(|&id| is_inside(id)) {
        let (weight, may_vanish) = weights[&id];
        let terms = match &graph.nodes[id].step {
            Step::Sum(terms) => terms.clone(),
            _ => Vec::from_iter(phis[&id].iter().map(|(&entering, &number)| (entering, Factor::Times(number)))),
        };
        for (input, factor) in terms {
            let weight = write.at.convert(weight, graph.nodes[input].ty);
            let mut term = write.apply(factor, weight, may_vanish);
            // While a phi has its constant start, its numbers are zero, and the weight may be infinite.
            if let Factor::Times(number) = factor
                && graph.nodes[id].is_phi()
                && !weight.is_constant()
            {
                let zero = number.float_constant(0.0);
                term = write.at.select(write.at.compare_floats(FloatPredicate::LLVMRealOEQ, number, zero), zero, term);
            }
            let may_vanish = may_vanish || factor.can_drop();
            let add = |(sum, could): &mut (Value<'c>, bool)| {
                (*sum, *could) = (write.sum([*sum, term]).unwrap_or(term), *could && may_vanish)
            };
            weights.entry(input).and_modify(add).or_insert((term, may_vanish));
        }
    }
    weights.into_iter().filter(|&(id, _)| !is_inside(id)).map(|(id, (weight, _))| (id, weight)).collect()
}
