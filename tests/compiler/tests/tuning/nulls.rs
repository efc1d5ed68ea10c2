//! No choice of passes lets null into an address space where it can be a variable's address.

use warpsmith_build::ExtensionPoint;

use crate::Crate;

#[test]
fn null_stays_generic_when_the_user_infers_address_spaces() {
    let kernels = Crate::new("nulls", include_str!("../../fixtures/null_stays_generic.rs")).kernels();
    let output = kernels.pass(ExtensionPoint::VectorizerStart, "infer-address-spaces").try_compile().unwrap();
    let ptx = std::fs::read_to_string(output.images().next().unwrap().1).unwrap();
    assert!(!["shared", "const", "local"].iter().any(|space| ptx.contains(&format!("cvta.to.{space}"))), "{ptx}");
}
