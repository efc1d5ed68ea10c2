//! What both test programs need.

use std::fmt::Debug;

use warpsmith::__private::{ImageBuilder, bundle};
use warpsmith::{Bundle, Error};

/// A bundle without kernels, with an image for each target and version of PTX.
pub fn empty_bundle(images: &[(&'static str, (u32, u32))]) -> Bundle {
    let image = |&(target, (major, minor)): &(&'static str, (u32, u32))| {
        let ptx =
            format!(".version {major}.{minor}\n.target {target}\n.address_size 64\n.visible .entry k() {{ ret; }}\n");
        ImageBuilder::new(target, (major, minor), ptx.leak()).finish()
    };
    // SAFETY: there is no entry to launch.
    unsafe { bundle("empty", &[], images.iter().map(image).collect::<Vec<_>>().leak()) }
}

/// The error, whose message must hold all of `words`.
#[track_caller]
pub fn refused<T: Debug>(result: Result<T, Error>, words: &[&str]) -> Error {
    let error = result.expect_err("this should have been refused");
    for word in words {
        assert!(error.to_string().contains(word), "`{word}` is not in: {error}");
    }
    error
}
