//! `warpsmith-algorithms` with a user's own types and operations, and the block-level pieces that it is made of.

mod instances;
mod staged;
#[path = "../../../../algorithms/tests/algorithms/support.rs"]
mod support;

use warpsmith::{Bundle, include_kernels};

static KERNELS: Bundle = include_kernels!(algorithms);

#[test]
fn a_users_bundle_has_none_of_the_built_in_kernels() {
    let image = &KERNELS.images()[0];
    assert!(image.groups().is_empty() && image.entries().len() < 30, "{:?}", image.entries());
}

#[test]
fn toolkit_accepts_every_image() {
    warpsmith_test_support::toolkit::assert_accepted(&KERNELS);
}
