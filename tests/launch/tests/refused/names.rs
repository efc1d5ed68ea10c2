use warpsmith_device::{constant, kernel};

#[kernel]
fn größer() {}

#[kernel(instances(C = 'é'))]
fn letter<const C: char>() {}

#[kernel(group = "../up")]
fn escapes() {}

#[constant]
static GRÖSSE: u32 = 0;

fn main() {}
