//! Builds the graph, from the results back to the variables. So only what a result needs must have a derivative.

use inkwell::types::AnyTypeEnum;
use rustc_hash::{FxHashMap, FxHashSet};
use warpsmith_abi::marker;

use super::super::activity::moves::{self, Source};
use super::super::activity::{self, Activity, Cause, Format, Label, Loss, Object, Storage};
use super::super::refusal;
use super::super::region::{Region, is_call_of};
use super::graph::{Factor, Graph, Id, Node, Rank, Step, Term, Writer};
use super::meetings::Meetings;
use super::operations::Operation;
use super::rules::Rule;
use super::shadows::Shadows;
use crate::llvm::{Builder, Opcode, Value};
use crate::passes::context::PassContext;
use crate::support::error::{Error, Result};

/// A float in a value: the byte that is its head, and its format.
type Float<'c> = (Value<'c>, usize, Format);

struct Tangents<'a, 'c> {
    cx: &'a PassContext<'a, 'c>,
    region: &'a Region<'c>,
    activity: &'a Activity<'a, 'c>,
    may_fuse: bool,
    /// Each instruction's number, and the one that followed it at first.
    places: FxHashMap<Value<'c>, (usize, Value<'c>)>,
    shadows: Shadows<'a, 'c>,
    meetings: Meetings<'a, 'c>,
    graph: Graph<'c>,
    known: FxHashMap<Float<'c>, Id>,
    /// The nodes that still lack their step.
    pending: Vec<(Id, Float<'c>)>,
    /// The objects whose shadows are read.
    needed: FxHashSet<Object<'c>>,
}

pub fn build<'c>(
    cx: &PassContext<'_, 'c>,
    region: &Region<'c>,
    activity: &Activity<'_, 'c>,
    may_fuse: bool,
) -> Result<Graph<'c>> {
    let instructions = region.instructions();
    let after = |it: Value<'c>| std::iter::successors(it.next(), |it| it.next()).find(|it| !it.is(Opcode::LLVMPHI));
    let places = instructions.iter().enumerate().filter_map(|(number, &it)| Some((it, (number, after(it)?)))).collect();
    let (shadows, meetings) = (Shadows::new(cx.ir, region, activity), Meetings::new(cx, region));
    let (graph, known, pending, needed) = Default::default();
    let mut this =
        Tangents { cx, region, activity, may_fuse, places, shadows, meetings, graph, known, pending, needed };

    for &output in
        instructions.iter().filter(|&&it| is_call_of(it, marker::OUTPUT_F32) || is_call_of(it, marker::OUTPUT_F64))
    {
        let (value, used) = (output.operand(0), Builder::before(output).boolean(true));
        let format = Format::of(value).expect("the marker takes a float");
        if let Some(tangent) = this.number(value, 0, output)? {
            this.root(
                output,
                format,
                Step::Effect(Operation::Add(Storage::Local), Some(tangent), vec![output.operand(1), used]),
            );
        }
    }
    this.graph.results = this.graph.roots.len();
    let mut stores = Vec::from_iter(instructions.iter().copied().filter(|&it| activity::stored(it).is_some()));
    loop {
        while let Some((id, float)) = this.pending.pop() {
            this.graph.nodes[id].step = this.step(float)?;
        }
        let is_needed = |store: &mut Value<'c>| {
            store
                .address()
                .is_some_and(|(_, to)| activity.targets(to).objects.iter().any(|it| this.needed.contains(&it.0)))
        };
        match Vec::from_iter(stores.extract_if(.., is_needed)) {
            due if due.is_empty() => break,
            due => due.into_iter().try_for_each(|store| this.store(store))?,
        }
    }
    this.meetings.prove_senders(activity, &instructions)?;
    if let Some(access) = this.meetings.shared_access {
        for (barrier, operation, arguments) in this.meetings.barriers(access, &instructions)? {
            this.root(barrier, Format::Single, Step::Effect(operation, None, arguments));
        }
    }
    this.shadows.clear();
    Ok(this.graph)
}

impl<'c> Tangents<'_, 'c> {
    fn add(&mut self, instruction: Value<'c>, format: Format, rank: Rank, step: Step<'c>) -> Id {
        let (number, at) = self.places[&instruction];
        self.graph.nodes.push(Node { ty: format.tangent(self.cx.ir.context()), at, order: (number, rank), step });
        self.graph.nodes.len() - 1
    }

    fn root(&mut self, instruction: Value<'c>, format: Format, step: Step<'c>) {
        let id = self.add(instruction, format, Rank::Whole, step);
        self.graph.roots.push(id);
    }

    fn refuse(&self, loss: Loss<'c>) -> Error {
        refusal::lost(self.cx, self.region, loss)
    }

    /// The tangent of a float, or of one element of a vector of them, that `user` computes with.
    fn number(&mut self, value: Value<'c>, lane: usize, user: Value<'c>) -> Result<Option<Id>> {
        let Some(format) = Format::of(value).filter(|_| self.activity.varies(value)) else { return Ok(None) };
        let head = (lane + 1) * format.bytes() - 1;
        let culprit = if value.is(Opcode::LLVMPHI) { user } else { value };
        for depth in 0..format.bytes() {
            let label = self.activity.label(value, head - depth);
            let allowed = format.kin().iter().fold(Label::default(), |all, kin| all.or(kin.byte(depth)));
            if let Some(loss) =
                label.loss.or((!label.can_only_be(allowed)).then_some(Loss { culprit, cause: Cause::Mixed }))
            {
                return Err(self.refuse(loss));
            }
        }
        if self.has_split_exponent(value, head) {
            return Err(self.refuse(Loss { culprit, cause: Cause::Bits }));
        }
        let mut terms = Vec::new();
        for &kin in format.kin() {
            terms.extend(self.tangent((value, head, kin))?.map(|id| (id, Factor::One)));
        }
        Ok(match terms[..] {
            [] => None,
            [(only, _)] => Some(only),
            _ => Some(self.add(value, format, Rank::Joined, Step::Sum(terms))),
        })
    }

    /// Whether the head and the next byte, which share the exponent, are known not to be those of one float.
    fn has_split_exponent(&self, value: Value<'c>, head: usize) -> bool {
        let origin = |byte: usize| {
            let source = |&(value, byte): &(Value<'c>, usize)| match moves::sources(value)?[byte] {
                Source::Byte(value, byte) => Some((value, byte)),
                _ => None,
            };
            std::iter::successors(Some((value, byte)), source).last().filter(|it| Format::of(it.0).is_some())
        };
        self.activity.label(value, head).varies()
            && (!self.activity.label(value, head - 1).varies()
                || origin(head).zip(origin(head - 1)).is_some_and(|(high, low)| high != (low.0, low.1 + 1)))
    }

    /// There is none if the float is constant.
    fn tangent(&mut self, float @ (value, head, format): Float<'c>) -> Result<Option<Id>> {
        let is_there = |depth: usize| {
            head.checked_sub(depth).is_some_and(|it| self.activity.label(value, it).may_be(format.byte(depth)))
        };
        if !is_there(0) {
            let has_rest = (1..format.bytes()).any(is_there);
            return if has_rest { Err(self.refuse(Loss { culprit: value, cause: Cause::Bits })) } else { Ok(None) };
        }
        if let Some(&known) = self.known.get(&float) {
            return Ok(Some(known));
        }
        let id = self.add(value, format, Rank::Whole, Step::Sum(Vec::new()));
        self.known.insert(float, id);
        self.pending.push((id, float));
        Ok(Some(id))
    }

    fn step(&mut self, (value, head, format): Float<'c>) -> Result<Step<'c>> {
        let at = Builder::before(self.places[&value].1);
        if activity::is_input(value) {
            return Ok(Step::Effect(Operation::Read(Storage::Local), None, vec![value.operand(1), at.boolean(true)]));
        }
        if value.is(Opcode::LLVMLoad) {
            self.needed.extend(self.activity.targets(value.operand(0)).objects.iter().map(|it| it.0));
            let reads = self.accesses(value, head, format).into_iter();
            let reads = reads.map(|(storage, place)| Step::Effect(Operation::Read(storage), None, place));
            return Ok(Step::Sum(
                Vec::from_iter(reads)
                    .into_iter()
                    .map(|it| (self.add(value, format, Rank::Part, it), Factor::One))
                    .collect(),
            ));
        }
        if let Some(rule) = Rule::of(value) {
            return self.arithmetic(rule, (value, head, format), at);
        }
        if let Some(sources) = moves::sources(value) {
            let Source::Byte(from, byte) = sources[head] else { unreachable!("only a whole byte keeps its label") };
            return Ok(Step::Sum(
                self.tangent((from, byte, format))?.map(|id| (id, Factor::One)).into_iter().collect(),
            ));
        }
        let mut of = |operand| self.tangent((operand, head, format));
        Ok(match value.opcode() {
            Some(Opcode::LLVMPHI) => {
                Step::Phi(value.incoming().into_iter().map(|(it, from)| Ok((of(it)?, from))).collect::<Result<_>>()?)
            }
            Some(Opcode::LLVMSelect) => {
                let arms = [(of(value.operand(1))?, true), (of(value.operand(2))?, false)].into_iter();
                Step::Sum(
                    arms.filter_map(|(id, outcome)| Some((id?, Factor::When(value.operand(0), outcome)))).collect(),
                )
            }
            _ => Step::Effect(Operation::Shuffle, of(value.operand(1))?, self.meetings.shuffle(value)?),
        })
    }

    fn arithmetic(&mut self, rule: Rule, (value, head, format): Float<'c>, at: Builder<'c>) -> Result<Step<'c>> {
        let (lane, context) = (head / format.bytes(), self.cx.ir.context());
        let write = Writer { ir: self.cx.ir, at, may_fuse: self.may_fuse };
        let number = |float: Value<'c>| {
            let element =
                if let AnyTypeEnum::VectorType(_) = float.ty() { write.at.elements(float)[lane] } else { float };
            write.at.convert(element, Format::of(element).expect("it is a float").tangent(context))
        };
        let (slopes, mut terms) = (rule.slopes(value, &write, number), Vec::<Term>::new());
        for (operand, factor) in slopes.terms {
            terms.extend(self.number(operand, lane, value)?.map(|id| (id, factor)));
        }
        Ok(match slopes.then {
            Factor::One => Step::Sum(terms),
            factor => Step::Sum(vec![(self.add(value, format, Rank::Part, Step::Sum(terms)), factor)]),
        })
    }

    /// A store of a constant, or of an integer, must clear the derivative of a float that was there.
    fn store(&mut self, store: Value<'c>) -> Result<()> {
        let (value, touched) = (activity::stored(store).expect("it is a store"), self.activity.touched(store));
        // A load that needs a byte with a loss is refused.
        for (head, format) in activity::heads(touched).filter(|&(head, _)| touched[head].loss.is_none()) {
            let tangent = match store.is(Opcode::LLVMStore) {
                true => self.tangent((value, head, format))?,
                false => self.number(value, 0, store)?,
            };
            for (storage, place) in self.accesses(store, head, format) {
                let operation =
                    if store.is(Opcode::LLVMStore) { Operation::Write(storage) } else { Operation::Add(storage) };
                self.root(store, format, Step::Effect(operation, tangent, place));
            }
        }
        Ok(())
    }

    /// Where the derivative of a float in an access is, for each kind of memory that it may be in.
    fn accesses(&mut self, access: Value<'c>, head: usize, format: Format) -> Vec<(Storage, Vec<Value<'c>>)> {
        let (pointer, at) = (access.address().expect("it is an access").1, Builder::before(access));
        let objects = self.activity.targets(pointer).objects;
        let kinds = [Storage::Local, Storage::Shared, Storage::Slice].into_iter();
        let place = |storage| {
            let [shadow, is_used] = self.shadows.of(pointer, storage);
            if storage == Storage::Shared {
                self.meetings.shared_access.get_or_insert(access);
            }
            (storage, vec![at.offset(shadow, at.u64((head as u64 + 1).wrapping_sub(format.bytes() as u64))), is_used])
        };
        kinds.filter(|&storage| objects.iter().any(|it| it.0.storage == storage)).map(place).collect()
    }
}
