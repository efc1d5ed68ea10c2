//! The program through which shell scripts reach the stand-in.

use std::process::Command;

use crate::support::on_real_gpu;

#[test]
fn the_wrapper_gives_a_program_the_driver_and_passes_its_status_on() {
    if on_real_gpu() {
        return;
    }
    let script = r#"cd "${LD_LIBRARY_PATH%%:*}" && test -f libcuda.so && test -f libcuda.so.1 && exit 7"#;
    let status = Command::new(env!("CARGO_BIN_EXE_with-stand-in-driver")).args(["sh", "-c", script]).status().unwrap();
    assert_eq!(status.code(), Some(7));
}
