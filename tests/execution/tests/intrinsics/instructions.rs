//! Which instructions each target gets.

use warpsmith_test_support::{ptx, toolkit};

use crate::support::{GENERATIONS, UNOPTIMIZED, built_for};

fn entry(sm: u32, kernel: &str) -> &'static str {
    ptx::entry(built_for(sm).images()[0].ptx(), kernel)
}

/// A kernel, the oldest sm that has its instructions, and those.
#[rustfmt::skip]
const EXPECTED: &[(&str, u32, &[&str])] = &[
    ("shuffles", 50, &["shfl.sync.idx", "shfl.sync.up", "shfl.sync.down", "shfl.sync.bfly", "bar.warp.sync"]),
    ("among_lanes", 50, &["vote.sync.ballot", "vote.sync.all", "vote.sync.any"]),
    ("among_lanes", 70, &["match.any.sync", "match.all.sync"]),
    ("named_operations", 80, &["redux.sync.add", "redux.sync.min.s32", "redux.sync.max.u32", "redux.sync.xor"]),
    ("in_any_block", 50, &["bar.red.popc", "bar.red.and", "bar.red.or"]),
    ("bit_operations", 50, &["prmt.b32", "shf.l.wrap", "shf.r.wrap", "lop3.b32", "mul.hi.u64", "mul.hi.s64"]),
    ("bit_operations", 61, &["dp4a.s32.u32", "dp4a.u32.u32", "dp2a.lo.s32.s32", "dp2a.hi.u32.s32"]),
    ("inline_ptx", 70, &["nanosleep"]),
    ("f16_arithmetic", 53, &["add.rn.f16 ", "mul.rn.f16x2", "fma.rn.f16 ", "fma.rn.f16x2"]),
    ("f16_arithmetic", 80, &["min.f16 ", "max.f16x2"]),
    ("bf16_arithmetic", 80, &["fma.rn.bf16 ", "fma.rn.bf16x2", "min.bf16x2"]),
    ("bf16_arithmetic", 90, &["add.rn.bf16 ", "mul.rn.bf16x2"]),
    ("narrow", 50, &["cvt.rn.f16.f32", "cvt.f32.f16"]),
    ("narrow", 80, &["cvt.rn.bf16.f32", "cvt.rna.tf32.f32"]),
    ("narrow", 89, &["cvt.rn.satfinite.e4m3x2.f32", "cvt.rn.satfinite.e5m2x2.f32", "cvt.rn.f16x2.e4m3x2"]),
    ("scoped_i64", 60, &["atom.sys.global.min.s64", "atom.gpu.global.cas.b64", "atom.cta.global.xor.b64"]),
    ("scoped_f32", 70, &["fence.sc.cta", "fence.acq_rel.gpu", "ld.relaxed.cta.global"]),
    ("last_block_sums", 70, &["st.relaxed.gpu.global", "ld.acquire.gpu.global", "fence.acq_rel.sys"]),
    ("last_block_sums", 60, &["atom.gpu.global.inc"]),
    ("pairs", 60, &["add.noftz.f16x2"]),
    ("pairs", 90, &["add.noftz.bf16x2"]),
    ("hinted_copy", 50, &["ld.global.cs.v4", "ld.global.cg.v2", "ld.global.ca.u8", "st.global.wt.b16", "prefetch"]),
    ("pipelines", 80, &["cp.async.cg", "cp.async.ca", "cp.async.commit_group", "cp.async.wait_group 1"]),
    ("product_f16", 75, &["mma.sync", "ldmatrix.sync.aligned.m8n8.x4.shared", "x4.trans"]),
    ("product_f16", 80, &["m16n8k16.row.col.f32.f16"]),
    ("pipelined_f16", 75, &["mma.sync", "ldmatrix"]),
    ("pipelined_f16", 80, &["cp.async.cg", "cp.async.wait_group 1"]),
    ("batched", 80, &["cp.async.cg", "mma.sync"]),
    ("places", 50, &["st.global.v2.b32", "ld.global.b64"]),
    ("product_bf16", 80, &["mma.sync"]),
    ("product_tf32", 80, &["mma.sync"]),
    ("product_i8", 75, &["mma.sync"]),
    ("product_u8", 80, &["m16n8k32.row.col.s32.u8"]),
];

#[test]
fn each_target_uses_the_instructions_that_it_has() {
    let mut wrong = Vec::new();
    for &(kernel, since, instructions) in EXPECTED {
        for sm in GENERATIONS {
            let is_wrong = |instruction: &&&str| entry(sm, kernel).contains(**instruction) != (sm >= since);
            wrong.extend(instructions.iter().filter(is_wrong).map(|it| format!("`{it}` in {kernel} for sm_{sm}")));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn nothing_is_spent_on_generality() {
    for sm in GENERATIONS {
        let count = |kernel, text| entry(sm, kernel).matches(text).count();
        assert_eq!([count("add_f32", "add.f32"), count("add_f32", "cas"), count("add_f32", "isspacep")], [1, 0, 0]);
        assert_eq!([count("sum_of_256", "shfl"), count("scan_of_256", "shfl")], [5, 5]);
        assert_eq!([count("sum_of_256", ".f32"), count("sum_of_256", "trap")], [5 + 7, 0]);
        if sm >= 75 {
            let tiles = ["ldmatrix", "mma.sync", "ld.local"].map(|text| count("tiles_f16", text));
            assert_eq!(tiles, [4, if sm == 75 { 16 } else { 8 }, 0]);
        }
        for kernel in ["hinted_copy", "scoped_u32", "pairs", "f16_arithmetic", "among_lanes"] {
            assert_eq!([count(kernel, "isspacep"), count(kernel, "ld.local")], [0, 0], "{kernel}");
        }
    }
}

#[test]
fn a_new_gpu_loads_the_one_image_that_is_left() {
    let device = warpsmith::Device::emulator("sm_90").unwrap();
    assert_eq!(device.load(&built_for(80)).unwrap().target(), "sm_80");
    assert_eq!(["8.0", "sm_90", "none"].map(|target| built_for(80).only(target).is_some()), [true, false, false]);
}

#[test]
fn toolkit_accepts_every_build_and_finds_wide_accesses() {
    std::thread::scope(|scope| {
        scope.spawn(|| [built_for(52), built_for(61), UNOPTIMIZED].iter().for_each(toolkit::assert_valid));
        scope.spawn(|| [built_for(75), built_for(80)].iter().for_each(toolkit::assert_accepted));
        let kernels = toolkit::assemble(built_for(90).images()[0].ptx()).kernels();
        let accesses = kernels["quads"].instructions.iter().filter(|it| it.contains("LDG") || it.contains("STG"));
        // The panic record is written with system scope.
        let accesses = accesses.filter(|it| !it.contains(".SYS"));
        assert_eq!(accesses.map(|it| it.contains(".128")).collect::<Vec<_>>(), [true; 3]);
        assert_eq!(kernels["add_f32"].count(&["RED", "REDG", "ATOMG"]), 1);
        assert_eq!([kernels["sum_of_256"].count(&["BAR"]), kernels["scan_of_256"].count(&["BAR"])], [2, 1]);
    });
}
