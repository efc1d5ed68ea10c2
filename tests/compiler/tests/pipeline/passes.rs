//! Extension points, and the passes that can be added there.

use std::sync::{Arc, Mutex};

use warpsmith_build::ExtensionPoint::*;
use warpsmith_build::inkwell::module::Module;
use warpsmith_build::inkwell::values::{InstructionOpcode, InstructionValue};
use warpsmith_build::{Error, ExtensionPoint, Kernels, ModulePass, Pass, PassResult, Target};

use crate::support::*;

const POINTS: [ExtensionPoint; 5] = [EarlyAsPossible, LinkTimeEarly, AfterReflect, VectorizerStart, OptimizerEnd];

fn instructions<'c>(module: &Module<'c>) -> Vec<InstructionValue<'c>> {
    let blocks = module.get_functions().flat_map(|function| function.get_basic_blocks());
    blocks.flat_map(|block| block.get_instructions()).collect()
}

/// Replaces one constant with another.
struct Swap(f64, f64);

impl ModulePass for Swap {
    fn run(&self, module: &Module<'_>, _: Target) -> PassResult {
        let [from, to] = [self.0, self.1].map(|number| module.get_context().f32_type().const_float(number));
        for instruction in instructions(module) {
            for index in 0..instruction.get_num_operands() {
                let is_product = instruction.get_opcode() == InstructionOpcode::FMul;
                if is_product && instruction.get_operand(index).and_then(|it| it.value()) == Some(from.into()) {
                    instruction.set_operand(index, to);
                }
            }
        }
        Ok(())
    }
}

/// What a pass at each point is given: the module's name and text.
fn seen_at_each_point(level: u8) -> (Vec<(ExtensionPoint, String, String)>, String) {
    let seen = Arc::new(Mutex::new(Vec::new()));
    // Added backwards, so that only the points can put them in order.
    let kernels = POINTS.into_iter().rev().fold(kernels(&[]).opt_level(level), |kernels, point| {
        let seen = seen.clone();
        let look = Pass::rust("look", move |module, target| {
            assert_eq!(target, sm_80());
            seen.lock().unwrap().push((point, module.get_name().to_str()?.to_owned(), module.to_string()));
            Ok(())
        });
        kernels.pass(point, look)
    });
    let ptx = ptx(&kernels);
    (std::mem::take(&mut seen.lock().unwrap()), ptx)
}

#[test]
fn each_point_sees_what_the_stages_before_it_have_done() {
    for level in [0, 3] {
        let (seen, ptx) = seen_at_each_point(level);
        let [crates @ .., linked, reflected, inlined, optimized] = &seen[..] else { panic!("too few points") };
        assert_eq!([linked.0, reflected.0, inlined.0, optimized.0], POINTS[1..]);
        assert!(crates.iter().all(|(point, _, text)| *point == EarlyAsPossible && !text.contains("ptx_kernel")));
        let names = Vec::from_iter(crates.iter().map(|(_, name, _)| name.as_str()));
        assert!(names[0] == "pipeline_kernels" && names.contains(&"warpsmith_device") && !names.contains(&"core"));

        let [linked, reflected, inlined, optimized] = [linked, reflected, inlined, optimized].map(|(.., text)| text);
        assert!(linked.contains("ptx_kernel void @shift") && linked.contains("@__nvvm_reflect("));
        assert!(!reflected.contains("@__nvvm_reflect(") && !reflected.contains("float 7.500000e+01"));
        // Lower has not yet numbered the panics.
        assert!(optimized.contains("@__warpsmith_panic("));
        if level == 3 {
            let is_simplified = |text: &str| text.contains("local_unnamed_addr");
            let is_unrolled = |text: &str| text.contains("llvm.loop.unroll.disable");
            assert!(!is_simplified(reflected) && is_simplified(inlined));
            assert!(!is_unrolled(inlined) && is_unrolled(optimized));
        }
        assert_eq!(run(&ptx, "shift", &[1.0]), [1314.0]);
    }
}

#[test]
fn a_pass_counts_the_loads_that_the_ptx_then_has() {
    let counts = Arc::new(Mutex::new(Vec::new()));
    let shared = counts.clone();
    let count = Pass::rust("count-loads", move |module, target| {
        let loads = instructions(module).into_iter().filter(|it| it.get_opcode() == InstructionOpcode::Load);
        let of_floats = loads.filter(|load| load.get_type().is_float_type());
        shared.lock().unwrap().push((target, of_floats.count()));
        Ok(())
    });
    let images = images(&kernels(&[]).targets(["sm_75", "sm_80"]).variants(false).pass(OptimizerEnd, count));
    let mut counts = counts.lock().unwrap();
    counts.sort();
    let in_ptx = images.iter().map(|ptx| ptx.matches("ld.global").count());
    assert_eq!(*counts, Vec::from_iter(["sm_75".parse().unwrap(), sm_80()].into_iter().zip(in_ptx)));
    assert!(counts[0].1 >= 3);
}

#[test]
fn each_nvptx_pass_of_the_manual_can_be_named() {
    let manual = include_str!("../../../../docs/pipeline.md");
    let list = manual.split("name it at a point:").nth(1).unwrap().split("\n\n").next().unwrap();
    let names = Vec::from_iter(list.split('`').skip(1).step_by(2));
    assert!(names.contains(&"nvptx-lower-args"));
    let ptx = ptx(&kernels(&[]).pass(OptimizerEnd, names.join(",")));
    assert_eq!(run(&ptx, "shift", &[1.0]), [1314.0]);
}

#[test]
fn a_pass_that_only_looks_changes_nothing() {
    assert_eq!(seen_at_each_point(3).1, ptx(&kernels(&[])));
}

#[test]
fn passes_change_the_code_in_the_order_added_and_for_their_own_targets() {
    for level in [0, 3] {
        let mut kernels = kernels(&[]).opt_level(level).targets(["sm_75", "sm_80"]);
        // Each finds its constant only if the one before it has run.
        for (index, point) in POINTS.into_iter().enumerate() {
            let start = 1234.0 + 2.0 * index as f64;
            kernels = kernels.pass(point, Pass::new("first", Swap(start, start + 1.0)));
            kernels = kernels.pass(point, Pass::new("second", Swap(start + 1.0, start + 2.0)));
        }
        let images = images(&kernels.pass(OptimizerEnd, Pass::new("last", Swap(1244.0, 2000.0)).targets(["sm_80"])));
        assert_eq!([run(&images[0], "shift", &[1.0]), run(&images[1], "shift", &[1.0])], [[1319.0], [2080.0]]);
    }
}

#[test]
fn llvm_text_runs_at_each_point() {
    // At opt-level 0 nothing else removes what `offset` leaves behind or joins the blocks.
    let plain = kernels(&[]).opt_level(0);
    let size = |kernels: &Kernels| ptx(kernels).lines().count();
    let unoptimized = size(&plain);
    for point in POINTS {
        // A function pass and a module pass side by side, and an `instcombine` that needs more than one round.
        let smaller =
            size(&plain.clone().pass(point, "sroa, instcombine, cgscc(inline), function(instcombine,simplifycfg)"));
        assert!(smaller < unoptimized, "{point}: {smaller} lines, from {unoptimized}");
    }
}

#[test]
fn any_pass_can_be_turned_off_by_name() {
    let kernels = kernels(&[]).pass(AfterReflect, Pass::new("swap", Swap(1234.0, 1.0)));
    let loads = |ptx: &str| ptx.matches("ld.global").count();
    let on = ptx(&kernels);
    assert_eq!(run(&on, "shift", &[1.0]), [81.0]);

    let off = ptx(&kernels.clone().disable_pass("swap").disable_pass("loop-unroll"));
    assert_eq!(run(&off, "shift", &[1.0]), [1314.0]);
    assert!(loads(&off) < loads(&on));

    // In the first half of LLVM's pipeline, and inside one that is only a name.
    let inlines = |kernels: Kernels| !ptx(&kernels).contains("fold");
    assert!(inlines(kernels.clone()) && !inlines(kernels.clone().disable_pass("inline")));
    let stock = kernels.pipeline("default<O3>");
    assert!(loads(&ptx(&stock.clone().disable_pass("loop-unroll"))) < loads(&ptx(&stock)));
}

#[test]
fn a_variable_turns_passes_off_and_only_warns_of_names_that_may_be_another_crates() {
    let kernels = kernels(&[]).pass(AfterReflect, Pass::new("swap", Swap(1234.0, 1.0)));
    let is_off = || assert_eq!(run(&ptx(&kernels), "shift", &[1.0]), [1314.0]);
    let told = told_to_cargo("off", &[("WARPSMITH_DISABLE_PASSES", "gvn, swap,swop")], is_off).unwrap();
    assert!(told.contains("cargo::warning=there is no pass to turn off called `swop`"), "{told}");
    assert!(told.contains("did you mean `swap`") && told.contains("rerun-if-env-changed=WARPSMITH_DISABLE_PASSES"));
}

#[test]
fn the_pipeline_can_be_replaced_and_still_has_its_points() {
    let replaced = kernels(&[]).pipeline("function(sroa)").pass(VectorizerStart, Pass::new("swap", Swap(1234.0, 1.0)));
    let ptx = ptx(&replaced.print_pipeline(true));
    assert!(ptx.contains("fold"), "something has inlined");
    assert_eq!(run(&ptx, "shift", &[1.0]), [81.0]);
    let lines = printed();
    let optimizer = &lines[lines.iter().position(|line| line == "optimize # stage").unwrap() + 1..];
    let expected = ["function # yours", "sroa", "vectorizer-start # extension point", "swap # yours, in Rust"];
    assert_eq!(optimizer[..4], expected);
}

#[test]
fn a_pass_that_fails_is_named() {
    let with = |point, pass: Pass| kernels(&[]).pass(point, "globaldce").pass(point, pass).pass(point, "dce");
    let refuses = with(EarlyAsPossible, Pass::rust("picky", |_, _| Err("too many loads".into())));
    assert_fails(&refuses, &["for sm_80, the pass `picky` failed: too many loads"]);
    assert!(matches!(refuses.try_compile(), Err(Error::Pass { name, .. }) if name == "picky"));

    let panics = Pass::rust("nervous", |_, target| panic!("not {target}"));
    assert_fails(&with(LinkTimeEarly, panics), &["the pass `nervous` panicked: not sm_80"]);

    let breaks = Pass::rust("vandal", |module, _| {
        let exit = instructions(module).into_iter().find(|it| it.get_opcode() == InstructionOpcode::Return);
        exit.ok_or("there is no return")?.erase_from_basic_block();
        Ok(())
    });
    assert_fails(&with(OptimizerEnd, breaks), &["the pass `vandal` left the module invalid", "terminator"]);

    // LLVM has these two for testing its own checks.
    let invalid = with(AfterReflect, Pass::llvm("trigger-verifier-error").named("spoil"));
    assert_fails(&invalid, &["the pass `spoil` left the module invalid"]);
    assert_fails(&with(VectorizerStart, "trigger-crash-module".into()), &["`trigger-crash-module` crashed LLVM"]);
}

#[test]
fn wrong_names_get_the_nearest_right_ones() {
    let plain = kernels(&[]);
    for (kernels, parts) in [
        (plain.clone().pass(AfterReflect, "function(instcombin)"), ["no pass `instcombin`", "mean `instcombine`"]),
        (plain.clone().pass(OptimizerEnd, "nvptx-lower-arg"), ["at optimizer-end", "mean `nvptx-lower-args`"]),
        (plain.clone().pass(OptimizerEnd, "nvptx-favor-non-generic"), ["no pass", "`infer-address-spaces`"]),
        (plain.clone().pass(OptimizerEnd, "function(globaldce)"), ["LLVM refuses", "the right `function(..)`"]),
        (plain.clone().pass(OptimizerEnd, "function(dce"), ["lacks a name or a bracket", "`function(dce`"]),
        (plain.clone().pass(OptimizerEnd, Pass::llvm("dce").targets(["sm_8O"])), ["`sm_8O`", "not a GPU target"]),
        (plain.clone().pipeline("default<O3>,globaldse"), ["`.pipeline()`", "mean `globaldce`"]),
        (plain.clone().disable_pass("loop-unrol"), ["no pass to turn off", "mean `loop-unroll`"]),
        (plain.clone().disable_pass("function"), ["no pass to turn off", "`function`"]),
        (plain.clone().disable_pass("reflect"), ["`reflect` is a stage", "cannot be turned off"]),
        (plain.clone().dump_before("frontend"), ["no IR to dump before", "after it"]),
        (plain.clone().dump_after("vectoriser-start"), ["no stage or pass to dump", "mean `vectorizer-start`"]),
    ] {
        assert_fails(&kernels, &parts);
    }
}

#[test]
fn the_builder_keeps_its_traits() {
    fn check<T: Clone + std::fmt::Debug + Send + Sync + std::panic::UnwindSafe + std::panic::RefUnwindSafe>(
        it: T,
    ) -> T {
        it
    }
    let kernels = check(kernels(&[]).pass(AfterReflect, Pass::new("swap", Swap(1.0, 2.0))));
    assert!(format!("{kernels:?}").contains("swap"));
}
