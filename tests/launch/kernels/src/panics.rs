use warpsmith_device::{Disjoint, kernel, thread};

#[track_caller]
#[inline(never)]
fn positive(value: u32) -> u32 {
    assert!(value > 0, "not positive");
    value
}

/// Thread (3, 2, 1) of block (1, 2, 3) fails in the way that `case` names; all others wait for it at a barrier. The
/// tests find each line by its comment.
#[kernel]
pub fn fail(case: u32, zeros: &[u32]) {
    let (t, b) = (thread::thread_idx(), thread::block_idx());
    if (t.x, t.y, t.z, b.x, b.y, b.z) == (3, 2, 1, 1, 2, 3) {
        let zero = zeros[0];
        let result = match case {
            0 => zeros[zeros.len() + zero as usize],               // bounds
            1 => zero.checked_sub(1).unwrap(),                     // unwrap
            2 => zero.checked_sub(1).expect("one to spare"),       // expect
            3 => u8::try_from(zero + 256).expect("a byte").into(), // result
            4 => 7 / zero,                                         // divide
            5 => zeros[zero as usize + 9..].len() as u32,          // range
            6 => positive(zero + 1) + zeros[1],
            7 => positive(zero), // caller
            _ => zero,
        };
        assert!(case != 8 || result == 1); // assert
        assert!(case != 9 || result == 1, "a \"literal\" café"); // literal
        assert!(case != 10 || result == 1, "the result is {result}"); // formatted
        assert_ne!(case, result + 11); // unequal
        assert_eq!(case == 12, result == 99, "they differ"); // equal
    }
    thread::sync_block();
}

#[kernel]
pub fn all_fail(empty: &[u32], mut out: Disjoint<u32>) {
    if let Some((i, out)) = out.own() {
        *out = empty[i];
    }
}
