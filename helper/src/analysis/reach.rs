//! What a kernel reaches, and by which calls.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::symbols::plain_name;
use crate::llvm::{Frame, Ir, Value};
use crate::support::error::diagnostic::Location;
use crate::support::wire;

/// A line in one of these crates does not help the user, who is shown the call that led there instead.
const LIBRARIES: [&str; 4] = ["core", "alloc", "compiler_builtins", "warpsmith_device"];
/// What `#[kernel]` wraps the user's function in.
const WRAPPER: &str = warpsmith_abi::descriptor::ENTRY_FUNCTION;

/// Where a problem is.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site {
    #[serde(with = "wire")]
    pub location: Option<Location>,
    /// Such as "in `warp_total`, called from kernel `sum`".
    pub chain: String,
}

pub struct Reach<'c> {
    /// The root, and then the rest by distance.
    globals: Vec<Value<'c>>,
    /// The instruction or variable through which each was first reached.
    via: FxHashMap<Value<'c>, Value<'c>>,
    /// The functions that are named other than as the callee of a direct call.
    address_taken: FxHashSet<Value<'c>>,
}

impl<'c> Reach<'c> {
    pub fn from(root: Value<'c>) -> Self {
        let mut reach = Self { globals: vec![root], via: FxHashMap::default(), address_taken: FxHashSet::default() };
        let mut next = 0;
        while let Some(&global) = reach.globals.get(next) {
            next += 1;
            for user in if global.is_function() { global.instructions() } else { vec![global] } {
                reach.visit(user);
            }
        }
        reach
    }

    fn visit(&mut self, user: Value<'c>) {
        // A call's last operand is what it calls.
        let count = user.operand_count();
        for (index, operand) in user.operands().enumerate() {
            if !operand.is_constant() || operand.operand_count() == 0 && !operand.is_global() {
                continue;
            }
            for used in operand.globals() {
                if used.is_function() && !(index + 1 == count && user.callee().is_some()) {
                    self.address_taken.insert(used);
                }
                if used != self.globals[0] && !self.via.contains_key(&used) {
                    self.via.insert(used, user);
                    self.globals.push(used);
                }
            }
        }
    }

    /// Whether any of what the root reaches makes a pointer to this function.
    pub fn takes_address_of(&self, function: Value<'c>) -> bool {
        self.address_taken.contains(&function)
    }

    pub fn globals(&self) -> &[Value<'c>] {
        &self.globals
    }

    /// That of the first kernel that reaches a global, or else the global's own.
    pub fn containing(ir: &Ir<'c>, global: Value<'c>) -> Self {
        let of_kernel = ir.kernels().into_iter().map(Self::from).find(|reach| reach.globals().contains(&global));
        of_kernel.unwrap_or_else(|| Self::from(global))
    }

    /// The site of an instruction, of the first use of a global, or of the kernel itself.
    pub fn site(&self, at: Value<'c>) -> Site {
        let root = self.globals[0];
        let outwards =
            |step: &Value<'c>| self.via.get(&if step.is_instruction() { step.function() } else { *step }).copied();
        let instructions = std::iter::successors(Some(at), outwards).filter(|step| step.is_instruction());
        let frames: Vec<_> = instructions.flat_map(Value::frames).filter(|&frame| is_users(frame)).collect();
        let location = frames.iter().copied().find(|frame| frame.line() != 0).map(Frame::location);

        let mut functions: Vec<_> = frames.iter().filter_map(|frame| frame.path().pop()).map(describe).collect();
        let name = root.name();
        let root_name = format!("`{}`", if root.is_kernel() { plain_name(&name) } else { &name });
        functions.pop_if(|outermost| *outermost == root_name);
        functions.push(format!("{} {root_name}", if root.is_kernel() { "kernel" } else { "static" }));
        Site {
            location: location.or_else(|| root.declared_at()),
            chain: format!("in {}", functions.join(", called from ")),
        }
    }
}

fn describe(function: String) -> String {
    if function.starts_with("{closure") {
        return "a closure".into();
    }
    format!("`{}`", function.split('<').next().unwrap_or_default())
}

fn is_users(frame: Frame) -> bool {
    !is_in_library(frame) && frame.path().last().is_some_and(|name| !name.starts_with(WRAPPER))
}

pub fn is_in_library(frame: Frame) -> bool {
    frame.path().first().is_none_or(|krate| LIBRARIES.contains(&krate.as_str()))
}
