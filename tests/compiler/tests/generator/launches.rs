use crate::{generator, run};

#[test]
fn toolkit_typed_launches_do_what_the_reference_does() {
    // These seeds lie in two batches, one for each target.
    let (status, printed) = run(&mut generator("launches 50 20"));
    assert_eq!(status, Some(0), "{printed}");
    assert!(printed.ends_with("\n20 kernels, 0 differences or failures\n"), "{printed}");
    let counts = printed.lines().find_map(|line| line.strip_prefix("launches: ")).unwrap();
    for ending in ["narrow", "wide", "plain", "panicked"] {
        let count = counts.split(", ").find_map(|part| part.strip_suffix(ending)).unwrap();
        assert_ne!(count, "0 ", "{printed}");
    }
}
