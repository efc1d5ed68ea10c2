//! LLVM pass plugins. `inputs/toy.cpp` registers at any extension point, and replaces a marker.

use std::fs;
use std::path::Path;
use std::process::Command;

use warpsmith_build::ExtensionPoint::*;
use warpsmith_build::{Error, Kernels, Pass, Plugin};
use warpsmith_test_support::ptx::entry;
use warpsmith_test_support::toolkit;

use crate::support::*;

const XS: [f32; 4] = [-1.0, 0.0, 0.5, 2.0];

fn toy() -> Plugin {
    Plugin::new(input("toy.cpp")).flag("-Wall").flag("-Werror")
}

/// The points at which Enzyme's plugin for clang registers.
fn like_enzyme() -> Plugin {
    toy().arg("-toy-points=optimizer-early,full-lto-early")
}

#[track_caller]
fn assert_differentiates(kernels: &Kernels, scale: f32) -> String {
    let ptx = ptx(kernels);
    assert_near(&run(&ptx, "slope", &XS), XS.map(|x| scale * x.exp() * (x.sin() + x.cos())));
    assert_near(&run(&ptx, "other_math", &XS), XS.map(|x| x.cos() + x % 0.75 + x.tanh()));
    ptx
}

/// A plugin without LLVM's headers, which compiles at once. It claims a version of the plugin API, and then runs `body`.
fn write_bare_plugin(path: &Path, api_version: &str, body: &str) {
    let source = format!(
        "#include <stdio.h>
        struct Info {{ unsigned version; const char *name, *release; void (*callback)(void *); }};
        static void callback(void *) {{ {body} }}
        extern \"C\" Info llvmGetPassPluginInfo() {{ return {{{api_version}, \"bare\", \"1\", callback}}; }}"
    );
    fs::write(path, source).unwrap();
}

#[test]
fn a_plugin_runs_at_every_point_that_it_registers_for() {
    let Some(_) = installed_llvm() else { return };
    let folder = scratch();
    for level in [0, 3] {
        let trace = folder.join(format!("trace{level}"));
        let note = |text: &'static str| {
            let trace = trace.clone();
            Pass::rust(text, move |_, _| Ok(fs::write(&trace, fs::read_to_string(&trace)? + text + "\n")?))
        };
        let kernels = kernels(&[]).opt_level(level).plugin(toy().arg(format!("-toy-trace={}", trace.display())));
        let kernels = kernels.pass(AfterReflect, note("reflected")).pass(VectorizerStart, note("mine"));
        assert_eq!(run(&ptx(&kernels.print_pipeline(true)), "shift", &[1.0]), [1314.0]);

        let lines = Vec::from_iter(read(&trace).lines().map(String::from));
        let mut order = vec!["full-lto-early", "reflected", "pipeline-start", "early-simplification"];
        order.extend(if level == 0 {
            &["cgscc-late"][..]
        } else {
            &["peephole", "cgscc-late", "late-loop", "loop-end"]
        });
        order.extend([
            "scalar-late",
            "optimizer-early",
            "vectorizer-start",
            "mine",
            "vectorizer-end",
            "optimizer-last",
        ]);
        order.push("full-lto-last");
        assert_in_order(&lines, &order);
        for once in ["full-lto-early", "pipeline-start", "optimizer-early", "optimizer-last", "full-lto-last"] {
            assert_eq!(lines.iter().filter(|line| *line == once).count(), 1, "{once} at O{level}");
        }
        let hosted = "Trace # plugin toy";
        assert_in_order(&printed(), &["link-time-early", hosted, "reflect", "TraceLoop # plugin toy", hosted, "mine"]);
    }
}

#[test]
fn a_plugin_sees_markers_and_math_calls_which_are_released_after_it_toolkit() {
    let Some(_) = installed_llvm() else { return };
    let marker = kernels(&["marker"]).print_pipeline(true);
    assert_differentiates(&marker.clone().opt_level(0).plugin(like_enzyme()), 1.0);
    assert_differentiates(&marker.clone().plugin(toy().arg("-toy-points=full-lto-early").arg("-toy-scale=3")), 3.0);
    assert_in_order(&printed(), &["link-time-early", "Differentiate # plugin toy", "release-math", "reflect"]);

    let late = marker.plugin(toy().arg("-toy-points=optimizer-early"));
    let ptx = assert_differentiates(&late.dump_before("Differentiate").dump_after("release-math"), 1.0);
    assert_in_order(&printed(), &["inline", "Differentiate # plugin toy", "release-math", "loop-vectorize"]);
    let before = read(dump("before-Differentiate.ll"));
    for name in
        ["float @sinf(", "float @cosf(", "float @expf(", "float @fmodf(", "double @tanh(", "@__enzyme_autodiff("]
    {
        assert!(before.lines().any(|line| line.starts_with("declare") && line.contains(name)), "{name}");
    }
    assert!(!read(dump("after-release-math.ll")).contains("@expf("));
    let slope = entry(&ptx, "slope");
    assert!(!slope.contains("call") && slope.contains("ex2.approx"), "{slope}");
    toolkit::check_quickly(&ptx).unwrap();
}

#[test]
fn libdevice_is_held_back_too_toolkit() {
    let Some(_) = installed_llvm() else { return };
    assert_differentiates(&kernels(&["marker", "libdevice"]).libdevice(true).plugin(like_enzyme()), 1.0);
}

#[test]
fn each_group_goes_through_the_plugin_and_has_its_own_dumps() {
    let Some(_) = installed_llvm() else { return };
    assert_differentiates(&kernels(&["marker", "group"]).plugin(like_enzyme()).dump_after("emit"), 1.0);
    let apart = read(dump_folder().with_extension("apart").join("001-after-emit.ptx"));
    assert_eq!(run(&apart, "slope_apart", &[0.0]), [1.0]);
}

#[test]
fn the_math_calls_are_what_the_plugin_needs() {
    let Some(_) = installed_llvm() else { return };
    let inlined = kernels(&["marker"]).plugin(like_enzyme().math_calls(false));
    assert_fails(&inlined, &["the plugin `toy`", "toy sees no math function that it knows"]);
}

#[test]
fn a_plugins_pass_can_be_named_and_a_stock_pipeline_has_its_points() {
    let Some(_) = installed_llvm() else { return };
    assert_differentiates(&kernels(&["marker"]).plugin(toy()).pass(VectorizerStart, "toy-differentiate"), 1.0);
    let plugin = toy().arg("-toy-points=optimizer-early");
    assert_differentiates(&kernels(&["marker"]).plugin(plugin).pipeline("default<O2>"), 1.0);
}

#[test]
fn a_plugin_can_be_turned_off() {
    let undefined = ["`__enzyme_autodiff` is used on the GPU, but no plugin has replaced it"];
    assert_fails(&kernels(&["marker"]).plugin(like_enzyme().enabled(false)), &undefined);
    assert_fails(&kernels(&["marker"]).plugin(like_enzyme()).disable_pass("toy"), &undefined);
    assert_fails(&kernels(&["marker"]).plugin(like_enzyme().targets(["sm_90"])), &undefined);
    let Some(_) = installed_llvm() else { return };
    assert_fails(&kernels(&["marker"]).plugin(like_enzyme()).disable_pass("Differentiate"), &undefined);
}

#[test]
fn a_plugin_that_fails_is_named() {
    let Some(_) = installed_llvm() else { return };
    let folder = scratch();
    let [good, old, dies, junk] = ["good.cpp", "old.cpp", "dies.cpp", "junk.so"].map(|name| folder.join(name));
    write_bare_plugin(&good, "2", "");
    write_bare_plugin(&old, "1", "");
    write_bare_plugin(&dies, "2", "__builtin_trap();");
    fs::write(&junk, "no library").unwrap();
    let beside_a_good_one = |plugin: Plugin| kernels(&[]).plugin(&good).plugin(plugin);

    let crashes = beside_a_good_one(like_enzyme().arg("-toy-crash"));
    assert_fails(&crashes, &["the plugin `toy` (", "toy.cpp) failed while compiling for sm_80", "SIGSEGV"]);
    assert!(matches!(crashes.try_compile(), Err(Error::Pass { name, .. }) if name == "toy"));
    for (plugin, parts) in [
        (old.into(), &["the plugin `old`", "cannot be loaded", "Wrong API version", "against LLVM 22"][..]),
        (dies.into(), &["the plugin `dies`", "cannot be loaded", "SIGILL"]),
        (junk.into(), &["the plugin `junk`", "cannot be loaded"]),
        (folder.join("absent.so").into(), &["there is no plugin at", "absent.so"]),
        (toy().arg("-toy-scal=2"), &["the plugin `toy`", "did you mean `toy-scale`"]),
        (toy().arg("-toy-scale=big"), &["the plugin `toy`", "'big'", "correct the option's value"]),
        (toy().arg("2"), &["the plugin `toy` is given `2`, which is no option"]),
        (Plugin::new(&good), &["`good` is loaded twice"]),
    ] {
        assert_fails(&beside_a_good_one(plugin), parts);
    }
    fs::write(&good, "this is no C++").unwrap();
    assert_fails(&kernels(&[]).plugin(&good), &["cannot compile the plugin", "good.cpp:1"]);
}

#[test]
fn a_missing_llvm_is_named() {
    let build = || {
        assert_fails(&kernels(&[]).plugin(toy()), &["the plugin `toy` needs `llvm-config` of LLVM 22", "llvm-22-dev"]);
        assert_fails(&kernels(&[]).device_code(input("reverses.cu")), &["reverses.cu needs `clang`", "clang-22"]);
        // Nothing else needs it.
        ptx(&kernels(&["foreign"]).device_code(input("reflects.ll")).pass(AfterReflect, "dce").dump_before("emit"));
    };
    told_to_cargo("none", &[("WARPSMITH_LLVM_BIN", "/no/llvm")], build);
}

#[test]
fn a_source_is_built_again_when_a_header_changes_and_a_library_loads_as_it_is() {
    let Some(_) = installed_llvm() else { return };
    let folder = out_dir().join("plugin with spaces");
    let [source, header, library, log] = ["notes.cpp", "word.h", "notes.so", "log"].map(|name| folder.join(name));
    let build = || drop(ptx(&kernels(&[]).plugin(&source)));
    if std::env::var_os("NUM_JOBS").is_some() {
        told_to_cargo("watched", &[], build);
    }

    fs::create_dir_all(&folder).unwrap();
    write_bare_plugin(
        &source,
        "2",
        &format!("FILE *log = fopen({log:?}, \"w\"); fputs(\n#include \"word.h\"\n, log); fclose(log);"),
    );
    for word in ["one", "two"] {
        fs::write(&header, format!("{word:?}")).unwrap();
        let told = told_to_cargo("watched", &[], build).unwrap();
        assert_eq!(read(&log), word);
        assert!([&source, &header].iter().all(|file| told.contains(&format!("rerun-if-changed={}\n", file.display()))));
    }

    fs::write(&header, "\"three\"").unwrap();
    output(Command::new("c++").args(["-shared", "-fPIC", "-o"]).args([&library, &source]));
    // With no pass of its own, it changes nothing.
    assert_eq!(ptx(&kernels(&[]).plugin(&library)), ptx(&kernels(&[])));
    assert_eq!(read(&log), "three");
}
