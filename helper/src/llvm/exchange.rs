//! What it takes to hand a module to a user's code or to another program, and to ask LLVM about its passes.

use std::ffi::c_void;

use inkwell::module::Module;

use super::Ir;

impl<'c> Ir<'c> {
    pub fn inkwell(&self) -> &Module<'c> {
        &self.module
    }

    pub fn bitcode(&self) -> Vec<u8> {
        self.module.write_bitcode_to_memory().as_slice().to_vec()
    }

    pub fn name(&self) -> String {
        self.module.get_name().to_string_lossy().into_owned()
    }

    pub fn set_name(&self, name: &str) {
        self.module.set_name(name);
    }

    pub fn triple(&self) -> String {
        self.module.get_triple().as_str().to_string_lossy().into_owned()
    }
}

/// Has LLVM write what `opt -print-passes` does to stderr, if it exports the means. The C API has none.
///
/// It goes through the C++ ABI, so only a process that is started for this and may crash calls it.
pub fn print_pass_names() -> Option<()> {
    type Stream = *mut c_void;
    let process = super::library::open()?;
    // SAFETY: the mangled names fix the parameters: `llvm::errs()`, which returns a stream, and
    // `PassBuilder::printPassNames(raw_ostream &)`, which prints constants and does not look at its object.
    unsafe {
        let errs = process.get::<extern "C" fn() -> Stream>(c"_ZN4llvm4errsEv").ok()?;
        let name = c"_ZN4llvm11PassBuilder14printPassNamesERNS_11raw_ostreamE";
        let print = process.get::<extern "C" fn(*mut c_void, Stream)>(name).ok()?;
        print([0_u64; 1024].as_mut_ptr().cast(), errs());
    }
    Some(())
}
