//! Defines the functions of the C API that the linked LLVM lacks, which is all of them where there is none.
//!
//! So a build script always links, and one that skips the device build runs. Leaving it to the linker to drop unused calls
//! would not do: a user's pass keeps its calls alive, and Windows' linkers want even the dead ones resolved.

fn fail(name: &str) -> ! {
    match super::available() {
        Ok(()) => eprintln!("error: LLVM {} has no function `{name}`", super::loaded_version()),
        Err(error) => eprintln!("error: {error}"),
    }
    std::process::exit(1)
}

macro_rules! stand_ins {
    ($($name:ident)*) => {$(
        // SAFETY: LLVM has nothing of this name. It reads no argument and never returns, so its type is moot.
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> ! {
            fail(stringify!($name))
        }
    )*};
}

include!(concat!(env!("OUT_DIR"), "/stand_ins.rs"));
