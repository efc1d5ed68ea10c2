//! What it takes to cut a module into parts and link those again.

use inkwell::llvm_sys::comdat::LLVMGetComdat;
use inkwell::llvm_sys::core::{LLVMGetFirstGlobalAlias, LLVMGetModuleInlineAsm};

use super::revision::note_global_edit;
use super::{Ir, Linkage};

impl Ir<'_> {
    /// Whether it has nothing that LLVM's linker would put in every part, or take only once from several.
    pub fn can_be_cut(&self) -> bool {
        let mut assembly_len = 0;
        // SAFETY: the module is alive, and only a function or a variable is asked for its comdat.
        let is_plain = unsafe {
            LLVMGetModuleInlineAsm(self.module.as_mut_ptr(), &mut assembly_len);
            LLVMGetFirstGlobalAlias(self.module.as_mut_ptr()).is_null()
                && self.definitions().iter().all(|global| LLVMGetComdat(global.raw).is_null())
        };
        let has_list = self.variables().iter().any(|variable| variable.linkage() == Linkage::LLVMAppendingLinkage);
        is_plain && assembly_len == 0 && !has_list
    }

    /// Keeps `constmerge` from merging these constants with equal ones of another part, whose alignment they would get. It
    /// leaves alone what has metadata.
    pub fn keep_constants_apart(&self) {
        note_global_edit();
        let (kind, mark) = (self.context().get_kind_id("warpsmith.apart"), self.context().metadata_node(&[]));
        self.module.get_globals().filter(|it| it.is_constant()).for_each(|it| it.set_metadata(mark, kind));
    }
}
