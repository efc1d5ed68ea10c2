//! Keeps what the `differentiate` stage must see from being optimized away before it.

use inkwell::types::{AnyTypeEnum, BasicMetadataTypeEnum, FunctionType};
use rustc_hash::{FxHashMap, FxHashSet};
use warpsmith_abi::marker::{self, BEGIN_DERIVATIVE, DERIVATIVE_PREFIX, END_DERIVATIVE};

use super::math;
use crate::analysis::symbols::{HAS_RULE, HELD_ATTRIBUTE, PURE_MARKERS};
use crate::llvm::{Builder, Ir, Opcode, Value};

/// In the path of a rule, between its type and its name.
const RULES: &str = " as warpsmith_device::ad::rules::Rules>::";
/// C's names of the functions that an intrinsic computes exactly, and that intrinsic.
const EXACT: [(&str, &str); 12] = [
    ("ceil", "ceil"),
    ("copysign", "copysign"),
    ("fabs", "fabs"),
    ("floor", "floor"),
    ("fma", "fma"),
    ("fmax", "maximumnum"),
    ("fmin", "minimumnum"),
    ("rint", "roundeven"),
    ("round", "round"),
    ("roundeven", "roundeven"),
    ("sqrt", "sqrt"),
    ("trunc", "trunc"),
];

pub fn are_taken(ir: &Ir) -> bool {
    ir.function(BEGIN_DERIVATIVE).is_some()
}

pub fn is_rule(global: Value) -> bool {
    global.with_name(|name| name.contains("5Rules")) && global.path().contains(RULES)
}

/// Runs before any inlining.
pub fn prepare(ir: &Ir) {
    describe_markers(ir);
    let mut pending = Vec::from_iter(ir.calls(BEGIN_DERIVATIVE).into_iter().map(Value::function));
    if pending.is_empty() {
        return;
    }
    let rules = ir.defined_functions().filter(|&function| is_rule(function)).map(|rule| (rule.path(), rule)).collect();
    let mut math = Math { ir, rules, stand_ins: FxHashMap::default() };
    // A call through a pointer may turn out to call any of these.
    let is_pointed_to = |it: &Value| !it.is_kernel() && !is_rule(*it) && it.users().len() > it.calls().len();
    for function in Vec::from_iter(ir.functions().into_iter().filter(is_pointed_to)) {
        match math.stand_in(function, true) {
            Some(stand_in) => {
                let calls = function.calls();
                function.replace_uses(stand_in);
                calls.into_iter().for_each(|call| call.set_operand(call.operand_count() - 1, function));
            }
            None => pending.push(function),
        }
    }
    let mut seen = FxHashSet::default();
    while let Some(function) = pending.pop() {
        if seen.insert(function) {
            for instruction in function.instructions() {
                hide_equality(ir, instruction);
                math.redirect(instruction, true);
                let used = instruction.operands().flat_map(Value::globals).filter(|it| it.is_function());
                pending.extend(used.filter(|&it| it.is_defined() && !math.stand_ins.values().any(|&own| own == it)));
            }
        }
    }
}

fn describe_markers(ir: &Ir) {
    for float in [ir.context().f32_type(), ir.context().f64_type()].into_iter().filter(|_| are_taken(ir)) {
        ir.declare(constant_marker(float.get_bit_width()), float.fn_type(&[float.into()], false));
    }
    for function in ir.functions().into_iter().filter(|it| it.with_name(|name| name.starts_with(DERIVATIVE_PREFIX))) {
        let attributes: &[_] = match function.name().as_str() {
            // A start and its end must stay one pair.
            BEGIN_DERIVATIVE | END_DERIVATIVE => &["convergent", "nomerge"],
            // A `memory` attribute of zero is `memory(none)`.
            name if PURE_MARKERS.contains(&name) => &["memory", "speculatable", "willreturn"],
            _ => &["nomerge"],
        };
        attributes.iter().for_each(|attribute| function.add(attribute));
    }
}

fn constant_marker(bits: u32) -> &'static str {
    if bits == 32 { marker::CONSTANT_F32 } else { marker::CONSTANT_F64 }
}

/// After `x == 1.0`, or `x >= 1.0 && x <= 1.0`, LLVM would replace `x` with the constant, which has no derivative.
fn hide_equality<'c>(ir: &Ir<'c>, test: Value<'c>) {
    for index in (0..2).filter(|_| test.is(Opcode::LLVMFCmp)) {
        let operand = test.operand(index);
        if let AnyTypeEnum::FloatType(ty) = operand.ty()
            && [32, 64].contains(&ty.get_bit_width())
            && !operand.is_constant()
        {
            let marker = ir.function(constant_marker(ty.get_bit_width())).expect("it has been declared");
            test.set_operand(index, Builder::before(test).call(marker, &[operand]));
        }
    }
}

/// Replaces the math functions, whose own code works on bits, with calls that have a derivative.
struct Math<'a, 'c> {
    ir: &'a Ir<'c>,
    rules: FxHashMap<String, Value<'c>>,
    /// For a function, and whether its derivative is wanted.
    stand_ins: FxHashMap<(Value<'c>, bool), Value<'c>>,
}

impl<'c> Math<'_, 'c> {
    fn redirect(&mut self, instruction: Value<'c>, with_derivative: bool) {
        for index in (0..instruction.operand_count()).filter(|&index| instruction.operand(index).is_function()) {
            if let Some(stand_in) = self.stand_in(instruction.operand(index), with_derivative) {
                instruction.set_operand(index, stand_in);
                if instruction.is_call() {
                    instruction.remove("noinline");
                }
            }
        }
    }

    fn stand_in(&mut self, function: Value<'c>, with_derivative: bool) -> Option<Value<'c>> {
        if let Some(&known) = self.stand_ins.get(&(function, with_derivative)) {
            return Some(known);
        }
        let signature = function.value_type().into_function_type();
        let BasicMetadataTypeEnum::FloatType(float) = *signature.get_param_types().first()? else { return None };
        let (name, bits) = (name_in_c(function)?, float.get_bit_width());
        let is_it = |known: &str| name == format!("{known}{}", if bits == 32 { "f" } else { "" }) || name == known;
        // Their own code can be followed, and unlike the intrinsics it does not order the two zeros.
        if function.path().starts_with("libm::") && (is_it("fmax") || is_it("fmin")) {
            return None;
        }
        let takes = |rule: &Value| {
            let (own, mut params) = (rule.value_type().into_function_type(), signature.get_param_types());
            params.insert(0, self.ir.pointer_type(crate::llvm::Space::Generic).into());
            own.get_param_types() == params && own.get_return_type() == signature.get_return_type()
        };
        let rule =
            self.rules.iter().find(|(path, rule)| path.split_once(RULES).is_some_and(|it| is_it(it.1)) && takes(rule));
        let rule = rule.map(|(_, &rule)| rule);
        let is_of_floats = signature.get_return_type() == Some(float.into())
            && signature.get_param_types().iter().all(|&it| it == float.into());

        let stand_in = match (rule, EXACT.into_iter().find(|&(known, _)| is_of_floats && is_it(known))) {
            (_, Some((_, intrinsic))) => {
                self.calling(signature, self.ir.declare(&format!("llvm.{intrinsic}.f{bits}"), signature), None)
            }
            (Some(rule), _) if with_derivative => {
                // A rule's own calls only compute its slope.
                rule.instructions().into_iter().for_each(|instruction| self.redirect(instruction, false));
                rule.force_inlining();
                let held = self.stand_in(function, false)?;
                self.calling(signature, rule, Some(held))
            }
            (Some(_), _) => self.held(function, HAS_RULE),
            // The derivative of an approximation's code need not be near the function's.
            (None, _) if is_of_floats && function.path().starts_with("libm::") => self.held(function, &function.path()),
            (None, _) => return None,
        };
        self.stand_ins.insert((function, with_derivative), stand_in);
        Some(stand_in)
    }

    /// A function that passes `first` and its own parameters to another.
    fn calling(&self, signature: FunctionType<'c>, callee: Value<'c>, first: Option<Value<'c>>) -> Value<'c> {
        let function = self.ir.add_helper(signature);
        let body = Builder::in_new_block(function);
        body.finish(body.call(callee, &Vec::from_iter(first.into_iter().chain(function.params()))));
        function
    }

    fn held(&self, function: Value<'c>, label: &str) -> Value<'c> {
        let held = self.calling(function.value_type().into_function_type(), function, None);
        held.remove("alwaysinline");
        ["memory", "noinline", "nosync", "willreturn"].into_iter().for_each(|attribute| held.add(attribute));
        held.set_text(HELD_ATTRIBUTE, Some(label));
        held
    }
}

/// For a function of the device library's `Float`, of `libm`, of libdevice or of C's library. It may end in the `f` of an `f32`.
fn name_in_c(function: Value) -> Option<String> {
    let (name, path) = (function.name(), function.path());
    let name = match path.strip_prefix("libm::") {
        Some(rest) => rest.split("::<").next()?.rsplit("::").next()?.to_owned(),
        None if path.ends_with(&format!("{}sin_cos", math::TRAIT)) => "sincos".to_owned(),
        None if name.starts_with("_R") => math::c_name(function)?,
        // A function of the user's own may have any name.
        None if function.is_defined() && function.linkage() == crate::llvm::Linkage::LLVMExternalLinkage => {
            return None;
        }
        None => name.trim_start_matches("__nv_").trim_start_matches(marker::PREFIX).to_owned(),
    };
    Some(name.replace("scalbn", "ldexp"))
}
