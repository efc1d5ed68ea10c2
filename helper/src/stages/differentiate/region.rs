//! The code between the markers that begin and end a derivative.

use std::rc::Rc;

use warpsmith_abi::marker::{BEGIN_DERIVATIVE, END_DERIVATIVE};

use super::refusal;
use crate::analysis::{Flow, reachable};
use crate::llvm::Value;
use crate::passes::context::PassContext;
use crate::support::error::Result;

/// Once it is isolated, the markers are just outside of its blocks. Later edits add instructions to those, but no blocks.
pub struct Region<'c> {
    pub begin: Value<'c>,
    pub end: Value<'c>,
    pub is_reverse: bool,
    /// That of the whole function.
    pub flow: Rc<Flow<'c>>,
    /// The blocks that can lead to the end, in the order of the flow. Their code is differentiated.
    pub blocks: Vec<usize>,
    /// Those that cannot, such as a panic's. Code outside may lead to them too.
    pub dead_ends: Vec<usize>,
}

pub fn is_call_of(call: Value, name: &str) -> bool {
    call.callee().is_some_and(|callee| callee.with_name(|own| own == name))
}

pub fn is_begin(call: Value) -> bool {
    is_call_of(call, BEGIN_DERIVATIVE)
}

impl<'c> Region<'c> {
    /// Gives the region blocks of its own. There is none if the closure never returns.
    pub fn isolate(cx: &PassContext<'_, 'c>, begin: Value<'c>) -> Result<Option<Self>> {
        let Some(Self { end, .. }) = Self::around(cx, begin)? else { return Ok(None) };
        begin.next().expect("a call does not end its block").split_block();
        end.split_block();
        let mut region = Self::around(cx, begin)?.expect("it has the same end");
        let flow = Rc::clone(&region.flow);
        region.blocks.retain(|&block| ![begin.block(), end.block()].contains(&flow.blocks[block].value));
        Ok(Some(region))
    }

    /// With the blocks of the markers themselves.
    pub fn around(cx: &PassContext<'_, 'c>, begin: Value<'c>) -> Result<Option<Self>> {
        let flow = cx.analyses.flow(begin.function());
        let end = match begin.users()[..] {
            [] => return Ok(None),
            [end] if is_call_of(end, END_DERIVATIVE) => end,
            _ => return Err(refusal::tangled(cx, begin)),
        };
        let (Some(first), Some(last)) = (flow.block_of(begin), flow.block_of(end)) else { return Ok(None) };
        let (count, blocks) = (flow.blocks.len(), &flow.blocks);
        let after = reachable(count, [first], |it| if it == last { Vec::new() } else { blocks[it].successors.clone() });
        let before =
            reachable(count, [last], |it| if it == first { Vec::new() } else { blocks[it].predecessors.clone() });
        let (live, dead_ends): (Vec<_>, Vec<_>) = (0..count).filter(|&it| after[it]).partition(|&it| before[it]);
        let is_entered_elsewhere = (0..count).any(|it| before[it] && !after[it]);
        let is_left_elsewhere = dead_ends.iter().any(|&it| blocks[it].successors.contains(&first));
        let (Some(mode), false) = (begin.operand(0).integer(), is_entered_elsewhere || is_left_elsewhere) else {
            return Err(refusal::tangled(cx, begin));
        };
        let region = Self { begin, end, is_reverse: mode == 1, flow: Rc::clone(&flow), blocks: live, dead_ends };
        match region.instructions().into_iter().find(|&it| is_begin(it)) {
            Some(inner) => Err(refusal::nested(cx, begin, inner)),
            None => Ok(Some(region)),
        }
    }

    /// Those of [`Self::blocks`] between the markers. What one uses comes before it, unless it is a phi.
    pub fn instructions(&self) -> Vec<Value<'c>> {
        let between = |&block: &usize| {
            let body = self.flow.blocks[block].value.body().take_while(|&it| it != self.end);
            let mut body = Vec::from_iter(body);
            body.split_off(body.iter().position(|&it| it == self.begin).map_or(0, |index| index + 1))
        };
        self.blocks.iter().flat_map(between).collect()
    }

    /// Whether this is one of [`Self::blocks`].
    pub fn has_block(&self, block: Value<'c>) -> bool {
        self.flow.number(block).is_some_and(|number| self.blocks.binary_search(&number).is_ok())
    }

    /// Whether this is an instruction of an isolated region.
    pub fn has(&self, value: Value<'c>) -> bool {
        value.is_instruction() && self.has_block(value.block())
    }

    pub fn first_block(&self) -> Value<'c> {
        self.flow.blocks[self.blocks[0]].value
    }

    /// The first instruction of the function, before which stack slots go.
    pub fn function_start(&self) -> Value<'c> {
        self.flow.blocks[0].value.body().next().expect("a block has an end")
    }
}
