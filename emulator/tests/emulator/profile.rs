//! The counters, against values worked out by hand.

use std::num::NonZeroUsize;

use warpsmith_emulator::{Device, Launch, Profile};

use crate::support::{HEADER, device};

/// Profiles a kernel whose `body` finds its lane in `%t`, 64 KiB of zeros at `%g`, and shared memory at `%s`.
fn profile_on(device: &Device, items: &str, body: &str, blocks: u32, threads: u32) -> Profile {
    let ptx = format!(
        "{HEADER}.shared .align 16 .b8 tile[8192]; {items}
        .entry k(.param .u64 g) {{
            .reg .pred %p; .reg .b32 %t, %s, %a, %r<4>; .reg .b64 %g, %d;
            ld.param.u64 %g, [g]; mov.u32 %t, %laneid; mov.u32 %s, tile;
            {body}
        }}"
    );
    let buffer = device.alloc(1 << 16).unwrap();
    device.fill(buffer, &[0], 1 << 16).unwrap();
    let launch = Launch::new([blocks, 1, 1], [threads, 1, 1]);
    device.load(&ptx).unwrap().kernel("k").unwrap().profile(&launch, &buffer.to_le_bytes()).unwrap()
}

fn profile(body: &str) -> Profile {
    profile_on(&device(|options| options.checks = false), "", body, 1, 32)
}

#[test]
fn each_side_of_a_branch_counts_and_their_join_counts_once() {
    let counts = profile(
        "setp.lt.u32 %p, %t, 5; @%p bra few; add.u32 %a, %t, 1; bra join;
         few: sub.u32 %a, %t, 1;
         join: setp.gt.u32 %p, %t, 99; @%p not.b32 %a, %a; cvta.to.global.u64 %g, %g; ret;",
    );
    assert_eq!((counts.launches, counts.warp_instructions, counts.instructions_without_moves()), (1, 12, 9));
    assert_eq!(["setp", "setp.lt", "set", "not", "ret"].map(|prefix| counts.count(prefix)), [2, 1, 0, 1, 1]);
    assert_eq!(counts.opcodes["mov.u32"], 2);
}

#[test]
fn a_sum_of_profiles_names_each_entry_that_was_launched_once() {
    let ptx = format!("{HEADER}.entry k() {{ ret; }} .entry k$wide() {{ ret; }} .entry idle() {{ ret; }}");
    let module = device(|_| ()).load(&ptx).unwrap();
    let mut sum = Profile::default();
    for name in ["k$wide", "k", "k$wide"] {
        sum += module.kernel(name).unwrap().profile(&Launch::new([1, 1, 1], [1, 1, 1]), &[]).unwrap();
    }
    assert_eq!(Vec::from_iter(sum.entries), ["k", "k$wide"]);
}

#[test]
fn a_loop_counts_as_many_trips_as_its_slowest_lane() {
    // Volatile reads must not pass for a wait, in which the lanes that have left the loop would go on alone.
    for address in ["mad.lo.u32 %a, %r0, 4, %s;", "mov.u32 %a, %s;"] {
        let counts = profile(&format!(
            "mov.u32 %r0, 0;
             again: {address} ld.volatile.shared.u32 %r1, [%a]; add.u32 %r0, %r0, 1;
             setp.le.u32 %p, %r0, %t; @%p bra again;
             not.b32 %r0, %r0;"
        ));
        assert_eq!((counts.count("add"), counts.count("not")), (32, 1), "{address}");
    }
}

#[test]
fn sectors_are_counted_for_each_request() {
    for (stride, access, sectors) in [
        (4, "ld.global.u32 %a, [%d];", 4),
        (4, "ld.global.nc.u32 %a, [%d+4];", 5),
        (0, "ld.global.u32 %a, [%d];", 1),
        (1, "st.global.u8 [%d], 1;", 1),
        (128, "st.global.u32 [%d], 1;", 32),
        (16, "ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%d];", 16),
        (8, "ld.global.u32 %a, [%d]; ld.global.u32 %a, [%d+4];", 16),
        (8, "atom.global.add.u32 %a, [%d], 1; red.global.add.u32 [%g], 1;", 9),
        (4, "setp.lt.u32 %p, %t, 9; @%p ld.u32 %a, [%d];", 2),
        (16, "mad.lo.u32 %a, %t, 16, %s; cp.async.cg.shared.global [%a], [%d], 16; cp.async.wait_all;", 16),
        (16, "mad.lo.u32 %a, %t, 16, %s; cp.async.cg.shared.global [%a], [%d], 16, 3; cp.async.wait_all;", 16),
        (16, "mad.lo.u32 %a, %t, 16, %s; cp.async.cg.shared.global [%a], [%d], 16, 0; cp.async.wait_all;", 0),
    ] {
        let counts = profile(&format!("mad.wide.u32 %d, %t, {stride}, %g; {access}"));
        assert_eq!((counts.global_sectors, counts.bank_conflicts), (sectors, 0), "{stride}: {access}");
    }
}

#[test]
fn bank_conflicts_follow_the_size_of_the_access() {
    let (word, pair) = ("ld.shared.u32 %r0, [%a];", "ld.shared.v2.u32 {%r0, %r1}, [%a];");
    let quad = "ld.shared.v4.u32 {%r0, %r1, %r2, %r3}, [%a];";
    let matrices = "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r0, %r1, %r2, %r3}, [%a];";
    // Lane `t` is at `(t >> shift) * stride`.
    for (shift, stride, access, conflicts) in [
        (0, 4, word, 0),
        (0, 0, word, 0),
        (0, 8, word, 1),
        (0, 128, word, 31),
        (0, 132, word, 0),
        (3, 128, word, 3),
        (0, 1, "st.shared.u8 [%a], 1;", 0),
        (0, 64, "st.shared.u16 [%a], 1;", 15),
        (0, 8, "atom.shared.add.u32 %r0, [%a], 1;", 1),
        (0, 8, pair, 0),
        (0, 16, pair, 2),
        (0, 128, pair, 30),
        // The halves of the warp are served together, and want two words of one bank.
        (4, 128, pair, 1),
        (4, 128, "st.shared.v2.u32 [%a], {1, 2};", 0),
        (0, 16, quad, 0),
        (0, 32, quad, 4),
        (0, 128, quad, 28),
        (1, 16, quad, 0),
        (0, 16, matrices, 0),
        (0, 64, matrices, 12),
        (0, 144, matrices, 0),
        (0, 128, "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%a];", 7),
        (0, 32, "cp.async.cg.shared.global [%a], [%g], 16; cp.async.wait_all;", 4),
    ] {
        let counts = profile(&format!("shr.u32 %a, %t, {shift}; mad.lo.u32 %a, %a, {stride}, %s; {access}"));
        assert_eq!(counts.bank_conflicts, conflicts, "{shift}, {stride}: {access}");
    }
}

#[test]
fn generic_and_local_accesses_leave_out_the_arguments_of_calls() {
    let items = ".func f(.param .b32 x) { .reg .b32 r; ld.param.b32 r, [x]; }";
    let body = ".local .u32 l; st.local.u32 [l], 1; cvta.local.u64 %d, l; ld.u32 %a, [%d]; ld.u32 %a, [%g];
                { .param .b32 x; st.param.b32 [x], 1; call f, (x); }";
    let counts = profile_on(&device(|_| {}), items, body, 1, 64);
    assert_eq!((counts.local_accesses, counts.generic_accesses, counts.global_sectors), (4, 4, 2));
}

#[test]
fn a_contended_kernel_counts_the_same_on_any_number_of_cores() {
    let body = "again: ld.relaxed.gpu.u32 %r0, [%g]; add.u32 %r1, %r0, 1; atom.cas.b32 %r1, [%g], %r0, %r1;
                setp.ne.u32 %p, %r0, %r1; @%p bra again;";
    for workers in [1, 4] {
        let device = device(|options| options.workers = NonZeroUsize::new(workers).unwrap());
        // One lane of the warp wins each trip.
        assert_eq!(profile_on(&device, "", body, 500, 32).count("atom"), 500 * 32);
    }
}
