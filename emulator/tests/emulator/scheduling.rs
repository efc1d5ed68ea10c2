//! Diverged lanes reconverge, and all make progress.

use std::num::NonZeroUsize;

use crate::support::{device, module, run, run_on, run_unchecked};

#[test]
fn lanes_reconverge_wherever_the_text_puts_their_blocks() {
    let body = "and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 0; @%p0 bra cold;
                join: activemask.b32 %r0; bra end;
                cold: add.u32 %r2, %t, 1; bra join;
                end:";
    assert_eq!(run("", body, 32), [u32::MAX; 32]);
}

#[test]
fn lanes_reconverge_after_loops_and_calls() {
    let items =
        ".func count(.reg .b32 n) { .reg .pred p; setp.eq.u32 p, n, 0; @p ret; sub.u32 n, n, 1; call count, (n); }";
    let looping =
        "mov.u32 %r1, %t; again: setp.eq.u32 %p0, %r1, 0; @%p0 bra after; sub.u32 %r1, %r1, 1; bra again; after:";
    for diverge in [looping, "call count, (%t);", "setp.lt.u32 %p0, %t, 7; @%p0 call count, (%t);"] {
        assert_eq!(run(items, &format!("{diverge} activemask.b32 %r0;"), 20), [0xf_ffff; 20], "{diverge}");
    }
}

#[test]
fn lanes_that_skip_ahead_wait_at_the_end_of_each_trip() {
    let body = "mov.u32 %r0, -1; mov.u32 %r1, 0; setp.lt.u32 %p1, %t, 9;
                again: activemask.b32 %r2; and.b32 %r0, %r0, %r2; add.u32 %r1, %r1, 1;
                setp.eq.u32 %p0, %r1, 5; @%p0 bra after;
                @%p1 bra again;
                not.b32 %r3, %t; bra again;
                after:";
    assert_eq!(run("", body, 32), [u32::MAX; 32]);
}

#[test]
fn a_loop_with_two_entries_runs() {
    let body = "mov.u32 %r1, 0; setp.eq.u32 %p0, %t, 1; @%p0 bra second;
                first: add.u32 %r0, %r0, 100;
                second: add.u32 %r0, %r0, 1; add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 3; @%p1 bra first;";
    assert_eq!(run("", body, 2), [303, 203]);
}

#[test]
fn a_spinning_lane_does_not_starve_the_one_it_waits_for() {
    // Each thread waits for the one after it. A plain load gives no hint that it is waiting.
    for (load, threads) in [("ld.volatile.global", 70), ("ld.global", 3)] {
        let body = format!(
            "setp.eq.u32 %p0, %t, {threads} - 1; @%p0 bra go;
             spin: {load}.u32 %r0, [%own+4]; setp.eq.u32 %p1, %r0, 0; @%p1 bra spin;
             go: add.u32 %r0, %r0, 1;"
        );
        assert_eq!(run_unchecked("", &body, threads), (1..=threads).rev().collect::<Vec<_>>());
    }
}

#[test]
fn a_grid_wide_barrier_opens_on_any_number_of_workers() {
    let body = "red.global.add.u32 [%out], 1;
                spin: ld.acquire.gpu.u32 %r0, [%out]; setp.lt.u32 %p0, %r0, 50; @%p0 bra spin; exit;";
    for workers in [1, 3] {
        let device = device(|options| options.workers = NonZeroUsize::new(workers).unwrap());
        assert_eq!(run_on(&device, &module("", body), 50, 1).unwrap(), [50]);
    }
}

#[test]
fn a_block_that_polls_many_flags_lets_a_later_one_start() {
    // It counts its reads, and so never comes back to an earlier state.
    for flags in [5, 64, 65, 3000] {
        let body = format!(
            "mov.u32 %r1, %ctaid.x; setp.eq.u32 %p0, %r1, 0; mov.u64 %d0, flags; mov.u32 %r2, 0; @%p0 bra spin;
             st.release.gpu.global.u32 [flags+8], 7; exit;
             spin: rem.u32 %r3, %r2, {flags}; add.u32 %r2, %r2, 1; mad.wide.u32 %d1, %r3, 4, %d0;
             ld.acquire.gpu.global.u32 %r0, [%d1]; setp.eq.u32 %p1, %r0, 0; @%p1 bra spin;"
        );
        let device = device(|options| options.step_limit = Some(5_000_000));
        let ptx = module(&format!(".global .u32 flags[{flags}];"), &body);
        assert_eq!(run_on(&device, &ptx, 2, 1).unwrap(), [7], "{flags}");
    }
}

#[test]
fn exited_lanes_are_not_waited_for() {
    let body = "setp.ge.u32 %p0, %t, 3; @%p0 bra leave;
                vote.sync.ballot.b32 %r0, !%p0, -1; barrier.sync 0; bra end;
                leave: exit; end:";
    assert_eq!(run("", body, 64)[..4], [7, 7, 7, 0]);
}

#[test]
fn old_targets_shuffle_among_the_active_lanes() {
    let body = "shfl.bfly.b32 %r0, %t, 1, 31; setp.ne.u32 %p0, %t, 0; @%p0 vote.ballot.b32 %r0, %p0;";
    let ptx = module("", body).replace("8.7\n.target sm_90", "4.0\n.target sm_50");
    assert_eq!(run_on(&device(|_| {}), &ptx, 1, 4).unwrap(), [1, 14, 14, 14]);
}

/// Each thread of 200 blocks takes a ticket, and folds its number into a word that any other order would change.
fn order_of_threads(workers: usize, seed: Option<u64>, checks: bool) -> Vec<u32> {
    let body = "mov.u32 %r1, %ctaid.x; mad.lo.u32 %r1, %r1, 96, %t;
                atom.global.inc.u32 %r2, [tickets], -1; mad.lo.u32 %r2, %r2, %r1, %r2;
                red.global.xor.b32 [%own], %r2; exit;";
    let device = device(|options| {
        (options.workers, options.seed, options.checks) = (NonZeroUsize::new(workers).unwrap(), seed, checks);
    });
    run_on(&device, &module(".global .u32 tickets;", body), 200, 96).unwrap()
}

#[test]
fn threads_take_their_turns_in_order_on_any_number_of_cores() {
    let word = |t: u32| (0..200).map(|block| 96 * block + t).fold(0, |word, index| word ^ (index * index + index));
    for (workers, checks) in [(1, true), (2, false), (5, true)] {
        assert_eq!(order_of_threads(workers, None, checks), (0..96).map(word).collect::<Vec<_>>());
    }
}

#[test]
fn each_seed_gives_another_order_and_always_the_same() {
    let orders = [None, Some(0), Some(1)].map(|seed| order_of_threads(1, seed, true));
    assert!(orders[0] != orders[1] && orders[1] != orders[2] && orders[0] != orders[2]);
    assert_eq!(order_of_threads(4, Some(1), true), orders[2]);
}

#[test]
fn a_seed_exposes_an_update_that_is_not_atomic() {
    let body = "ld.relaxed.gpu.u32 %r1, [%out]; bar.sync 0; add.u32 %r1, %r1, 1; st.relaxed.gpu.u32 [%out], %r1; exit;";
    let count = |seed| run_on(&device(|options| options.seed = seed), &module("", body), 50, 1).unwrap()[0];
    assert!(count(None) == 50 && count(Some(1)) < 50);
}
