//! Where there is no LLVM, defines the functions of its C API, so that build scripts still link.
//!
//! Those that skip the device build or use a prebuilt bundle never call one. Leaving it to the linker to drop unused calls
//! would not do: a user's pass keeps its calls alive, and Windows' linkers want even the dead ones resolved.

fn fail() -> ! {
    eprintln!("error: {}", super::library::PROBLEM);
    std::process::exit(1)
}

macro_rules! stand_ins {
    ($($name:ident)*) => {$(
        // SAFETY: no LLVM is linked that could have this name. It reads no argument and never returns, so its type is moot.
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> ! {
            fail()
        }
    )*};
}

include!(concat!(env!("OUT_DIR"), "/stand_ins.rs"));
