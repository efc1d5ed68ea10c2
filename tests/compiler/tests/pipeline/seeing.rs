//! The printed pipeline, dumps and times.

use std::path::Path;
use std::process::Command;

use warpsmith_build::ExtensionPoint::*;
use warpsmith_build::Pass;

use crate::support::*;

fn names(folder: &Path) -> Vec<String> {
    files(folder).iter().map(|file| file.file_name().unwrap().to_string_lossy().into_owned()).collect()
}

#[test]
fn each_point_is_printed_between_its_neighbours() {
    let kernels = kernels(&[]).print_pipeline(true).pass(VectorizerStart, "dce");
    let kernels = kernels.pass(VectorizerStart, Pass::llvm("function(sroa,dce)").named("tidy"));
    let kernels = kernels.pass(VectorizerStart, Pass::rust("for-others", |_, _| Ok(())).targets(["sm_90"]));
    ptx(&kernels.clone().disable_pass("float2int"));
    let lines = printed();
    // Warpsmith's tuning, with what is indented under it, may come and go.
    let text = read(dump_folder().join("pipeline.txt"));
    let (mut untuned, mut skipped_depth) = (Vec::new(), usize::MAX);
    for (line, folded) in text.lines().zip(&lines) {
        let depth = line.len() - line.trim_start().len();
        if depth <= skipped_depth {
            skipped_depth = if line.ends_with("# Warpsmith") { depth } else { usize::MAX };
            untuned.extend((skipped_depth == usize::MAX).then(|| folded.split([' ', '<']).next().unwrap()));
        }
    }
    let untuned = format!(" {} ", untuned.join(" "));
    for neighbours in [
        " frontend early-as-possible link link-time-early reflect differentiate after-reflect optimize module ",
        " optimize module annotation2metadata ",
        " lower-constant-intrinsics chr vectorizer-start dce tidy function sroa dce function loop loop-rotate ",
        " loop-deletion loop-distribute inject-tli-mappings loop-vectorize ",
        " annotation-remarks optimizer-end lower validate emit ",
    ] {
        assert!(untuned.contains(neighbours), "`{neighbours}` is not in{untuned}");
    }
    assert_in_order(&lines, &["inline", "licm", "vectorizer-start # extension point", "dce # yours", "tidy # yours"]);
    assert!(!untuned.contains("float2int"));

    ptx(&kernels.opt_level(0));
    assert_in_order(&printed(), &["after-reflect", "always-inline", "vectorizer-start", "tidy", "optimizer-end"]);
}

#[test]
fn dumps_come_in_order_and_change_nothing() {
    let plain = kernels(&[]).pass(AfterReflect, Pass::rust("mine", |_, _| Ok(())));
    let expected = ptx(&plain);
    let watched = plain.clone().dump_before("all").dump_after("emit").dump_after("mine").dump_before("loop-unroll");
    let watched = watched.dump_after("loop-unroll").dump_before("simplify").dump_after("simplify");
    assert_eq!(ptx(&watched.time_stages(true)), expected);
    let functions = |when: &str| {
        read(dump_folder().join(format!("../000-{when}-simplify-sm_80.linked.ll"))).matches("\ndefine").count()
    };
    assert!(functions("after") < functions("before"));
    let order = [
        "before-early-as-possible-pipeline_kernels.ll",
        "before-link-pipeline_kernels.ll",
        "before-link-time-early.ll",
        "before-reflect.ll",
        "before-after-reflect.ll",
        "after-mine.ll",
        "before-optimize.ll",
        "before-vectorizer-start.ll",
        "before-loop-unroll.ll",
        "after-loop-unroll.ll",
        "before-optimizer-end.ll",
        "before-lower.ll",
        "before-validate.ll",
        "before-emit.ll",
        "after-emit.ptx",
    ];
    assert_in_order(&Vec::from_iter(names(&dump_folder()).iter().map(|name| name[4..].to_owned())), &order);
    assert_eq!(read(dump("after-emit.ptx")), expected);
    let loads = |end: &str| read(dump(end)).matches("load float").count();
    assert!(loads("before-loop-unroll.ll") < loads("after-loop-unroll.ll"));
    let steps = |file: &Path| {
        Vec::from_iter(read(file).lines().filter_map(|it| Some(it.split_once(" ms ")?.1.trim().to_owned())))
    };
    assert_in_order(&steps(&dump_folder().join("times.txt")), &["reflect", "mine", "optimize", "loop-unroll", "emit"]);
    assert_in_order(&steps(&dump_folder().join("../times.txt")), &["discover", "frontend", "link", "targets", "embed"]);

    // Inside the walk over the call graph LLVM dumps, and so it does in code generation. The older dumps are gone.
    assert_eq!(ptx(&plain.dump_before("gvn").dump_after("gvn").dump_after("load-store-vectorizer")), expected);
    let names = names(&dump_folder());
    assert_eq!(names[..2], ["001-before-GVNPass.ll", "002-after-GVNPass.ll"]);
    assert!(!names.iter().any(|name| name.contains("emit")));
    assert!(read(dump("001-before-GVNPass.ll")).contains("ptx_kernel void @total"));
    assert!(read(dump("code-generation.txt")).contains("(load-store-vectorizer)"));
}

#[test]
fn opt_and_llc_repeat_a_step_from_its_dump() {
    let Some(_) = installed_llvm() else { return };
    let ptx = ptx(&kernels(&[]).dump_before("loop-unroll").dump_after("loop-unroll").dump_before("emit"));
    let repeat = |file: &Path| {
        let text = read(file);
        let command = text.lines().find_map(|line| line.strip_prefix("; To repeat the step: ")).unwrap();
        output(Command::new("sh").arg("-c").arg(format!("{command} \"$0\" -o -")).arg(file))
    };
    // The tools number values, attributes and metadata in their own way.
    let code = |text: &str| {
        let lines = text.lines().filter(|line| line.starts_with("  ") && !line.contains("#dbg"));
        Vec::from_iter(lines.map(|line| line.split(['#', '!']).next().unwrap().replace(char::is_numeric, "")))
    };
    let [before, after] = ["before-loop-unroll.ll", "after-loop-unroll.ll"].map(dump);
    assert_ne!(code(&read(&before)), code(&read(&after)));
    assert_eq!(code(&repeat(&before)), code(&read(&after)));

    // The helper goes on to number the panics and to rename the labels.
    let instructions = |ptx: &str| {
        let lines = ptx.lines().filter(|line| line.starts_with('\t') && line.ends_with(';'));
        let statements = lines.flat_map(|line| line.split_terminator(';')).map(str::trim);
        Vec::from_iter(statements.map(|it| it.split("$L__BB").next().unwrap().to_owned()))
    };
    let (theirs, ours) = (instructions(&repeat(&dump("before-emit.ll"))), instructions(&ptx));
    assert!(theirs.len() == ours.len() && ours.len() > 20, "{theirs:#?} {ours:#?}");
    for (theirs, ours) in theirs.iter().zip(&ours) {
        match theirs.split_once("__warpsmith_site") {
            Some((start, _)) => assert!(ours.strip_prefix(start).is_some_and(|it| it.parse::<u32>().is_ok()), "{ours}"),
            None => assert_eq!(theirs, ours),
        }
    }
}

#[test]
fn a_dump_says_which_llvm_to_install_to_repeat_it() {
    let build = || {
        ptx(&kernels(&[]).dump_before("emit"));
        let text = read(dump("before-emit.ll"));
        let major = warpsmith_build::inkwell::support::get_llvm_version().0;
        assert!(text.contains(&format!("; To repeat the step: llc-{major} -mcpu=sm_80")), "{text}");
        assert!(text.contains(&format!("install it (on Debian, `llvm-{major}`)")), "{text}");
    };
    told_to_cargo("no-llvm", &[("WARPSMITH_LLVM_BIN", "/nowhere")], build);
}

#[test]
fn the_environment_asks_for_the_same() {
    let folder = out_dir().join("dumps-by-variable");
    let variables = [
        ("WARPSMITH_PRINT_PIPELINE", "1"),
        ("WARPSMITH_TIME", "1"),
        ("WARPSMITH_DUMP", "before:reflect, after:link"),
        ("WARPSMITH_DUMP_DIR", folder.to_str().unwrap()),
    ];
    let kernels = kernels(&[]).output_name("by_variable").dump_dir("/not/this");
    let told = told_to_cargo("all", &variables, || drop(ptx(&kernels)));
    let refused = || assert_fails(&kernels, &["WARPSMITH_DUMP has `reflect`", "before:reflect"]);
    told_to_cargo("wrong", &[("WARPSMITH_DUMP", "reflect")], refused);

    let told = told.unwrap();
    let warnings =
        Vec::from_iter(told.lines().filter_map(|line| Some(line.strip_prefix("cargo::warning=")?.trim().to_owned())));
    let order =
        ["the dumps are in", "the pipeline for sm_80", "vectorizer-start", "times for sm_80", "times for by_variable"];
    assert_in_order(&warnings, &order);
    assert!(variables.iter().all(|(name, _)| told.contains(&format!("cargo::rerun-if-env-changed={name}\n"))));
    let expected = ["001-after-link.ll", "002-before-reflect.ll", "pipeline.txt", "times.txt"];
    assert_eq!(names(&folder.join("by_variable/sm_80")), expected);
}
