//! Cuts a program into parts that are compiled independently. Most kernels are a part by themselves, since each part can
//! have its own copy of small functions, of small constants and of shared memory.

use std::collections::HashSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::CallGraph;
use crate::analysis::symbols::{PANIC_MARKER, REFLECT_FUNCTIONS};
use crate::artifacts::MAX_COPIED_BYTES;
use crate::llvm::{Ir, Opcode, Space, Value};

/// The most instructions that a function may have, with those that it calls, to be copied. That is about what LLVM would
/// inline for a GPU anyway.
const MAX_COPIED_INSTRUCTIONS: usize = 1000;

/// For each definition, the functions and variables that name it.
type Users<'c> = FxHashMap<Value<'c>, FxHashSet<Value<'c>>>;

/// The constants whose bytes no kernel can see, since they only go to panics and to reflection: locations, their files,
/// messages and keys. Each part can have its own copy of these, and their lines are no part of what it computes.
pub fn unseen_constants<'c>(ir: &Ir<'c>) -> HashSet<Value<'c>> {
    let readers: HashSet<_> =
        REFLECT_FUNCTIONS.iter().chain(&[PANIC_MARKER]).filter_map(|it| ir.function(it)).collect();
    let is_unseen = |&constant: &Value<'c>| {
        let (mut pending, mut seen) = (vec![constant], HashSet::new());
        while let Some(pointer) = pending.pop() {
            for user in if seen.insert(pointer) { pointer.users() } else { Vec::new() } {
                match user.opcode() {
                    _ if user.is_global() && !user.is_anonymous_data() => return false,
                    _ if user.is_constant() => pending.push(user),
                    Some(Opcode::LLVMPHI | Opcode::LLVMSelect) => pending.push(user),
                    Some(Opcode::LLVMCall) => match user.callee() {
                        Some(callee) if readers.contains(&callee) || user.is_assumption() => {}
                        Some(callee) if callee.is_defined() && callee.params().len() == user.arguments().len() => {
                            let passed = user.arguments().into_iter().zip(callee.params());
                            pending.extend(passed.filter(|&(argument, _)| argument == pointer).map(|(_, param)| param));
                        }
                        _ => return false,
                    },
                    _ => return false,
                }
            }
        }
        true
    };
    ir.variables().into_iter().filter(|variable| variable.is_anonymous_data()).filter(is_unseen).collect()
}

/// The sets of definitions that use each other, directly or not, each with its copies.
pub fn components<'c>(ir: &Ir<'c>, unseen: &HashSet<Value<'c>>) -> Vec<Vec<Value<'c>>> {
    let definitions = ir.definitions();
    let users = Users::from_iter(definitions.iter().map(|&global| (global, users_of(global))));
    let mut copied = small_functions(ir);
    copied.extend(ir.variables().into_iter().filter(|it| unseen.contains(it) || may_be_copied(ir, *it, &users)));

    // A copy leads to what it uses. It leads back to its users only if it ties them to something that is not copied.
    let mut tied = FxHashSet::from_iter(definitions.iter().copied().filter(|global| !copied.contains(global)));
    tied = closure(tied, |global| users.get(&global).into_iter().flatten().copied());
    let mut neighbours = FxHashMap::<_, Vec<_>>::default();
    for (&global, &user) in users.iter().flat_map(|(global, users)| users.iter().map(move |user| (global, user))) {
        neighbours.entry(user).or_default().push(global);
        neighbours.entry(global).or_default().extend(tied.contains(&global).then_some(user));
    }
    let mut placed = FxHashSet::default();
    let component = |start: Value<'c>| {
        (tied.contains(&start) && !placed.contains(&start)).then(|| {
            let members = closure([start], |member| neighbours.get(&member).into_iter().flatten().copied());
            placed.extend(members.iter().copied());
            Vec::from_iter(members)
        })
    };
    definitions.iter().copied().filter_map(component).collect()
}

/// All that some values lead to, with themselves.
fn closure<'c, N: Iterator<Item = Value<'c>>>(
    starts: impl IntoIterator<Item = Value<'c>>,
    next: impl Fn(Value<'c>) -> N,
) -> FxHashSet<Value<'c>> {
    let (mut pending, mut found) = (Vec::from_iter(starts), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(next(value));
        }
    }
    found
}

fn users_of(global: Value) -> FxHashSet<Value> {
    let is_expression = |value: Value| !value.is_instruction() && !value.is_global();
    let users = closure(global.users(), |user| if is_expression(user) { user.users() } else { Vec::new() }.into_iter());
    let users = users.into_iter().filter(|&user| !is_expression(user));
    users.map(|user| if user.is_instruction() { user.function() } else { user }).collect()
}

fn is_only_called(function: Value) -> bool {
    function.users().len() == function.calls().len()
}

fn small_functions<'c>(ir: &Ir<'c>) -> FxHashSet<Value<'c>> {
    let may_be_inlined = |&it: &Value| it.is_local() && !it.has("noinline") && is_only_called(it);
    let graph = CallGraph::among(ir.defined_functions().filter(may_be_inlined).collect());
    let sizes = graph.functions().iter().zip(graph.inlined_sizes(MAX_COPIED_INSTRUCTIONS));
    sizes.filter(|&(_, size)| size <= MAX_COPIED_INSTRUCTIONS).map(|(&function, _)| function).collect()
}

fn may_be_copied<'c>(ir: &Ir<'c>, variable: Value<'c>, users: &Users<'c>) -> bool {
    if !variable.points_into(Space::Shared) {
        return variable.is_anonymous_data() && ir.size_and_alignment(variable.value_type()).0 <= MAX_COPIED_BYTES;
    }
    // A kernel of another part could be handed a function's address, and must then share that function's memory.
    let reaching = || closure([variable], |global| users.get(&global).into_iter().flatten().copied());
    variable.is_local() && reaching().into_iter().all(|it| it == variable || it.is_function() && is_only_called(it))
}
