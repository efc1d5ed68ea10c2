//! Each file in `refused/` is a way to misuse a kernel, and must not compile. `TRYBUILD=overwrite` rewrites the messages.

#[test]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/refused/*.rs");
}
