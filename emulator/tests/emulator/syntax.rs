//! PTX as people write it, and as no one should.

use warpsmith_emulator::Launch;

use crate::support::{device, fault, module, run};

#[test]
fn constants_in_every_notation() {
    for (operand, value) in [
        ("0x1F", 31),
        ("017", 15),
        ("0b101U", 5),
        ("-1", u32::MAX),
        ("WARP_SZ", 32),
        ("2 + 3 * 4 - (1 << 3)", 6),
        ("-7 / 2", -3i32 as u32),
        ("~0 >> 60", 15),
        ("(.s64) ~0 >> 60", u32::MAX),
        ("1 < 2 && !0 ? 7 % 4 : 9", 3),
        ("(7 % 4 - 5) >> 62", 3),
        ("1 << 65", 2),
        ("0f7FC00001", 0x7fc0_0001),
        ("-1.5e+1", (-15f32).to_bits()),
        ("0d3FF0000000000000", 1f32.to_bits()),
    ] {
        assert_eq!(run("", &format!("mov.b32 %r0, {operand};"), 1), [value], "{operand}");
    }
}

#[test]
fn scopes_shadow_registers_and_labels() {
    let twice = "{ .reg .b32 %t; mov.u32 %t, 10; bra done; trap; done: add.u32 %r0, %r0, %t; }";
    assert_eq!(run("", &format!("{twice} /* two\nlines */ {twice} add.u32 %r0, %r0, %t; // done"), 2), [20, 21]);
}

#[test]
fn arrays_take_registers_as_indices_and_names_take_ranges() {
    let body = ".local .align 8 .u16 spare<3>; ld.global.u32 %r1, squares[%t+1]; add.u32 %r1, %r1+90, 10;
                st.local.u16 [spare2], %r1; st.local.u16 [spare1], 9; ld.local.u16 %r0, [spare2];
                cases: .branchtargets case<2>; brx.idx %t, cases; case1: add.u32 %r0, %r0, 1000; case0:";
    assert_eq!(run(".global .u32 squares[] = {0, 1, 4};", body, 2), [101, 1104]);
}

#[test]
fn vectors_are_special_registers_and_arguments() {
    let swap = ".func (.reg .v2 .u32 out) swap(.reg .v2 .u32 in) { mov.v2.u32 out, {in.y, in.x}; }";
    let body =
        ".reg .v2 .u32 v; mov.v4.u32 {v.x, v.y, _, _}, %ntid; call (v), swap, (v); mad.lo.u32 %r0, v.x, 10, v.y;";
    assert_eq!(run(swap, body, 3), [13; 3]);
}

#[test]
fn an_indirect_call_takes_constants() {
    let body = "mov.u64 %d0, next; like: .callprototype (.reg .b32 _) _ (.reg .b32 _); among: .calltargets next;
                call (%r1), %d0, (4), like; call (%r2), %d0, (20), among; add.u32 %r0, %r1, %r2;";
    assert_eq!(run(".func (.reg .b32 y) next(.reg .b32 x) { add.u32 y, x, 1; }", body, 1), [26]);
}

#[test]
fn the_name_of_a_source_file_is_unescaped() {
    let source = fault(r#".file 1 "C:\\caf\303\251.rs""#, ".loc 1 7 1\n trap;", 1).source;
    assert_eq!(source, Some((r"C:\café.rs".into(), 7)));
}

#[test]
fn shared_memory_is_counted_in_whole_units_and_without_what_is_reserved() {
    let reserved = "mov.u32 %r1, %reserved_smem_offset_1; st.shared.u32 [%r1+1020], 1;";
    assert_eq!(run("", &format!("{reserved} mov.u32 %r0, %total_smem_size;"), 1), [128]);
}

/// Before PTX 1.4 parameters stood in the body and `.approx` went without saying; before sm_20 subnormals were flushed.
#[test]
fn the_oldest_ptx_keeps_its_meaning() {
    let ptx = ".version 1.2\r\n.target sm_11\r\n.entry test {
        .param .u64 out; .reg .u64 $rd; .reg .f32 $f<2>; .reg .u16 $h;
        ld.param.u64 $rd, [out]; mov.u16 $h, %ntid.x; cvt.rn.f32.u16 $f0, $h;
        mad.f32 $f0, $f0, 2.0, 0.0; rcp.f32 $f0, $f0; st.global.f32 [$rd], $f0;
        mul.f32 $f1, $f0, 2e-38; st.global.f32 [$rd+4], $f1;
    }";
    let device = device(|_| {});
    let (kernel, out) = (device.load(ptx).unwrap().kernel("test").unwrap(), device.alloc(8).unwrap());
    kernel.launch(&Launch::new([1; 3], [1; 3]), &out.to_le_bytes()).unwrap();
    let mut bytes = [0; 8];
    device.read(out, &mut bytes).unwrap();
    assert_eq!(u64::from_le_bytes(bytes), 0.5f32.to_bits().into());
}

const VARIED: &str = r#"
    .file 1 "a.rs", 0, 0
    .global .align 8 .u32 grid[2][3] = {{1, 2}, {4, 5, 6}};
    .const .v2 .u16 pair = {7, 8};
    .global .u64 pointers[] = {generic(grid)+12, double};
    .func (.param .b32 result) twice(.param .b32 value);
    .func (.param .b32 result) double(.param .b32 value) {
        .reg .b32 x;
        ld.param.b32 x, [value]; shl.b32 x, x, 1; st.param.b32 [result+0], x;
        ret;
    }
    .alias twice, double;
    .section .debug_str { $name: .b8 102, 0 .b32 .debug_abbrev }
"#;

const VARIED_BODY: &str = r#"
    .pragma "nounroll";
    .loc 1 2 3, function_name $name, inlined_at 1 5 6
    .reg .v2 .u16 v; .shared .u32 cells[2]; .local .u64 spill;
    ld.const.v2.u16 v, [pair];
    mov.v2.u16 {%h0, _}, v;
    mov.b32 %r1, {v.y, %h0};
    ld.global.u32 %r2, grid[5];
    ld.global.v2.u64 {%d0, %d1}, [pointers];
    st.local.u64 [spill], %d0;
    ld.s8 %d2, [%d0];
    cvt.u32.u64 %r3, %d2;
    { .param .b32 a; .param .b32 b; st.param.b32 [a], %r3; call.uni (b), twice, (a);
      prototype: .callprototype (.param .b32 _) _ (.param .b32 _);
      call (a), %d1, (b), prototype; ld.param.b32 %r3, [a]; }
    atom.shared.exch.b32 %r4, [cells+4], %r3;
    bar.red.popc.u32 %r4, 0, 1;
    shfl.sync.idx.b32 %r3|%p0, %r3, 0, 31, 3;
    cvt.rn.f32.u32 %r2, %r2; fma.rz.f32 %r2, %r2, 0f40000000, 0f3F800000; cvt.rzi.u32.f32 %r2, %r2;
    add.u32 %r0, %r1, %r2; add.u32 %r0, %r0, %r3; add.u32 %r0, %r0, %r4;
"#;

#[test]
fn declarations_of_every_kind() {
    assert_eq!(run(VARIED, VARIED_BODY, 2), [0x7_0008 + 13 + 16 + 2; 2]);
}

/// Replaces, drops and repeats words of a valid module. Whatever still loads is run as well.
#[test]
fn damaged_modules_give_errors_and_never_panic() {
    let valid = module(VARIED, VARIED_BODY);
    let words: Vec<_> = valid.split_inclusive([' ', '.', ',', '\n', '[', ']', ';']).collect();
    let extras = [
        "0 ",
        "-1 ",
        "4294967296 ",
        "b128 ",
        "pred ",
        "u8 ",
        "f16x2 ",
        "v4.",
        "v8.",
        "{",
        "}",
        "(",
        "\"",
        "é",
        "_,",
        "|",
    ];
    let device = device(|options| (options.step_limit, options.memory_bytes) = (Some(10_000), 1 << 20));
    let out = device.alloc(8).unwrap();
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let (mut refused, mut ran) = (0, 0);
    for _ in 0..20_000 {
        let mut damaged = words.clone();
        for _ in 0..1 + below(2) {
            let at = below(damaged.len());
            match below(8) {
                0 => damaged[at] = "",
                1 => damaged.insert(at, words[below(words.len())]),
                2 if below(8) == 0 => damaged.truncate(at + 1),
                3 | 4 => damaged[at] = extras[below(extras.len())],
                _ => damaged[at] = words[below(words.len())],
            }
        }
        let text = damaged.concat();
        match device.load(&text) {
            Ok(loaded) => {
                let launch = Launch::new([1; 3], [2, 1, 1]);
                ran += loaded.kernels().filter(|kernel| kernel.launch(&launch, &out.to_le_bytes()).is_ok()).count();
            }
            Err(error) => {
                assert!((1..=text.lines().count() + 1).contains(&(error.line as usize)), "{error}");
                refused += 1;
            }
        }
    }
    assert!(refused > 1000 && ran > 1000, "{refused} refused, {ran} ran");
}
