//! Adds the code that carries tangents through a region. It is linear in them.

mod graph;
mod guards;
mod loops;
mod meetings;
pub mod operations;
pub mod rules;
mod shadows;
mod tangents;

use rustc_hash::FxHashMap;

use self::graph::{Factor, Step, Writer};
use super::activity::Activity;
use super::region::Region;
use crate::llvm::{Builder, Value};
use crate::passes::context::PassContext;
use crate::support::error::Result;

/// What the reverse pass must know of the added code.
pub struct Linear<'c> {
    /// A zero from before the region, which stands for every tangent that is zero. All tangents depend on it.
    pub origin: Value<'c>,
    /// The calls of an operation on tangents. Each needs its adjoint.
    pub operations: Vec<Value<'c>>,
}

pub fn add<'c>(
    cx: &PassContext<'_, 'c>,
    region: &Region<'c>,
    activity: &Activity<'_, 'c>,
    may_fuse: bool,
) -> Result<Linear<'c>> {
    let (ir, mut graph) = (cx.ir, tangents::build(cx, region, activity, may_fuse)?);
    if region.is_reverse {
        loops::accumulate(ir, region, &mut graph, may_fuse);
    }
    let nodes = graph.behind(&graph.roots, |_| true);
    let unused =
        region.is_reverse.then(|| guards::may_be_unused(region, &graph, &nodes, &graph.roots[..graph.results]));
    let origin = Builder::before(region.begin).freeze(Value::of(ir.context().f32_type().const_zero()));

    let (mut values, mut operations) = (FxHashMap::<_, Value>::default(), Vec::new());
    for &id in &nodes {
        let node = &graph.nodes[id];
        let write = Writer { ir, at: Builder::before(node.at), may_fuse };
        let zero = || write.at.convert(origin, node.ty);
        let value = match &node.step {
            Step::Phi(_) => {
                let first = node.block().body().next().expect("a block has an end");
                Builder::before(first).empty_phi_like(Value::of(node.ty.const_zero()))
            }
            Step::Effect(operation, input, arguments) => {
                let call = operation.call(ir, &write.at, input.map_or_else(zero, |it| values[&it]), arguments);
                operations.push(call);
                call
            }
            Step::Sum(terms) => {
                let term = |&(input, factor)| {
                    // Forwards it is the tangent that may be zero, since a direction need not move every variable.
                    let is_steep = matches!(factor, Factor::Steep(_) | Factor::Over(_));
                    let term =
                        write.apply(factor, values[&input], unused.as_ref().map_or(is_steep, |it| it.contains(&id)));
                    operations.extend((term != values[&input] && operations::is_operation(term)).then_some(term));
                    write.at.convert(term, node.ty)
                };
                write.sum(Vec::from_iter(terms.iter().map(term))).unwrap_or_else(zero)
            }
        };
        values.insert(id, value);
    }
    for &id in &nodes {
        let Step::Phi(edges) = &graph.nodes[id].step else { continue };
        let zero = Builder::before(region.first_block().end()).convert(origin, graph.nodes[id].ty);
        edges.iter().for_each(|&(input, from)| values[&id].add_incoming(input.map_or(zero, |it| values[&it]), from));
    }
    Ok(Linear { origin, operations })
}
