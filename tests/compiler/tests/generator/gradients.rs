use crate::{generator, run};

#[test]
fn derivatives_agree_with_finite_differences_or_are_refused() {
    // One of these programs calls a closure through a pointer.
    let (status, printed) = run(&mut generator("gradients 15 10"));
    assert_eq!(status, Some(0), "{printed}");
    for line in
        ["9 programs agree", "1 programs are refused: the derivative would be lost", "10 programs, 0 differences"]
    {
        assert!(printed.lines().any(|it| it.starts_with(line)), "{printed}");
    }
}

#[test]
fn nests_of_loops_have_right_derivatives() {
    let (status, printed) = run(&mut generator("gradients 1000075 5"));
    assert!(status == Some(0) && printed.contains("\n5 programs agree"), "{printed}");
}
