//! What a kernel says about itself, and which launches it accepts.

use std::sync::{Arc, Mutex};

use warpsmith_emulator::{Launch, LaunchError, PtxVersion};

use crate::support::{HEADER, device, module, run_on};

#[test]
fn kernels_describe_themselves() {
    let ptx = format!(
        "{HEADER}.shared .align 8 .b8 used[24]; .shared .b8 unused[100];
        .func helper {{ .reg .b32 r; mov.u32 r, used; }}
        .entry first(.param .u8 a, .param .align 16 .b8 b[20], .param .u64 .ptr .global .align 1 c) .maxntid 64, 2 {{
            .shared .u32 own; .reg .b32 r; ld.shared.u32 r, [own]; call helper;
        }}
        .entry second() .reqntid 32 .minnctapersm 2 {{ }}"
    );
    let loaded = device(|_| {}).load(&ptx).unwrap();
    assert_eq!(loaded.version(), PtxVersion { major: 8, minor: 7 });
    let [first, second] = &loaded.kernels().collect::<Vec<_>>()[..] else { panic!("two kernels") };
    let layout: Vec<_> = first.params().iter().map(|param| (param.offset, param.size, param.align)).collect();
    assert_eq!(layout, [(0, 1, 1), (16, 20, 16), (40, 8, 8)]);
    assert_eq!((first.param_bytes(), first.static_shared_bytes()), (48, 28));
    assert_eq!((first.max_threads(), second.required_block()), (Some([64, 2, 1]), Some([32, 1, 1])));
    assert!(loaded.kernel("helper").is_none());
}

#[test]
fn bad_launches_name_the_limit() {
    let ptx = format!("{HEADER}.entry any() {{ }} .entry most() .maxntid 64 {{ }} .entry exact() .reqntid 8, 2 {{ }}");
    let loaded = device(|_| {}).load(&ptx).unwrap();
    let launch = |name, grid, block, shared_bytes, params: &[u8]| {
        loaded.kernel(name).unwrap().launch(&Launch::new(grid, block).shared_bytes(shared_bytes), params)
    };
    let refusals = [
        (launch("any", [0, 1, 1], [1; 3], 0, &[]), "the grid is [0, 1, 1]"),
        (launch("any", [1, 65536, 1], [1; 3], 0, &[]), "65535"),
        (launch("any", [1; 3], [1, 1, 65], 0, &[]), "the block is [1, 1, 65]"),
        (launch("any", [1; 3], [33, 32, 1], 0, &[]), "1056 threads"),
        (launch("any", [1; 3], [1; 3], 232_449, &[]), "allows 232448"),
        (launch("any", [1; 3], [1; 3], 0, &[0]), "takes 0 bytes"),
        (launch("most", [1; 3], [65, 1, 1], 0, &[]), ".maxntid"),
        (launch("exact", [1; 3], [16, 1, 1], 0, &[]), ".reqntid"),
    ];
    for (result, text) in refusals {
        assert!(matches!(&result, Err(LaunchError::Configuration(message)) if message.contains(text)), "{result:?}");
    }
    launch("any", [1; 3], [32, 32, 1], 232_448, &[]).unwrap();
    launch("most", [1; 3], [8, 8, 1], 0, &[]).unwrap();
    launch("exact", [1; 3], [8, 2, 1], 0, &[]).unwrap();
}

#[test]
fn a_block_whose_registers_would_not_fit_is_refused() {
    let body: String = (0..140_000).map(|index| format!(".reg .b64 r{index};")).collect();
    let kernel = device(|_| {}).load(&format!("{HEADER}.entry k() {{ {body} }}")).unwrap().kernel("k").unwrap();
    let validate = |threads| kernel.validate(&Launch::new([1; 3], [threads, 1, 1]));
    assert!(validate(512).is_ok() && validate(1024).unwrap_err().to_string().contains("use fewer threads"));
}

#[test]
fn instructions_are_counted_once_for_each_warp() {
    let body =
        ".reg .pred p; .reg .b32 t; mov.u32 t, %laneid; setp.eq.u32 p, t, 0; @p bra end; not.b32 t, t; end: ret;";
    let kernel = device(|_| {}).load(&format!("{HEADER}.entry k() {{ {body} }}")).unwrap().kernel("k").unwrap();
    let counters = kernel.profile(&Launch::new([3, 1, 1], [33, 1, 1]), &[]).unwrap();
    // The second warp has only lane 0, which skips an instruction.
    assert_eq!(counters.warp_instructions, 3 * (5 + 4));
}

#[test]
fn vprintf_goes_to_the_printer_and_counts_its_arguments() {
    let format: Vec<_> = "%*d %a %.0f %G %q\0".bytes().map(|byte| byte.to_string()).collect();
    let items = format!(
        ".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);
        .global .b8 format[] = {{{}}};
        .global .b64 arguments[] = {{0x7fffffffc, 1.5, 2.5, 1e-10}};",
        format.join(", ")
    );
    let body = "mov.u64 %d0, format; mov.u64 %d1, arguments; call (%r0), vprintf, (%d0, %d1);";
    let printed = Arc::new(Mutex::new(String::new()));
    let sink = printed.clone();
    let device = device(|options| options.printer = Arc::new(move |text| sink.lock().unwrap().push_str(text)));
    assert_eq!(run_on(&device, &module(&items, body), 1, 1).unwrap(), [5]);
    assert_eq!(*printed.lock().unwrap(), "7    0x1.8p+0 2 1E-10 %q");
}
