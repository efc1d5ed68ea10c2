//! Where an instruction came from, read from the line tables.

use std::iter::successors;
use std::marker::PhantomData;
use std::path::Path;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::LLVMMetadataKind::{LLVMDINamespaceMetadataKind, LLVMDISubprogramMetadataKind};
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::{LLVMContextRef, LLVMMetadataRef};

use super::{Value, copy_text, non_null};
use crate::support::error::diagnostic::Location;

/// The C API has no getters for these, but every kind of scope keeps them in the same operands.
const PARENT_OPERAND: usize = 1;
const NAME_OPERAND: usize = 2;

/// One level of an instruction's stack of inlined calls.
#[derive(Clone, Copy)]
pub struct Frame<'c> {
    location: LLVMMetadataRef,
    instruction: Value<'c>,
}

/// Tells nodes of the line tables apart without reading them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(usize);

/// A function or a block in the source.
#[derive(Clone, Copy)]
pub struct DebugScope<'c> {
    node: LLVMMetadataRef,
    instruction: Value<'c>,
}

/// A function's entry in the line tables.
pub struct Subprogram<'c>(LLVMMetadataRef, PhantomData<&'c ()>);

impl<'c> Value<'c> {
    /// The frames of an instruction, from the innermost inlined function outwards.
    pub fn frames(self) -> impl Iterator<Item = Frame<'c>> {
        assert!(self.is_instruction());
        // SAFETY: it is an instruction, and what this returns is a location or null.
        let location = non_null(unsafe { LLVMInstructionGetDebugLoc(self.raw) });
        successors(location.map(|location| Frame { location, instruction: self }), |frame| frame.caller())
    }

    /// Removes what rustc notes on inline assembly for its own messages: a position among all the bytes that it has read.
    pub fn forget_source_offset(self) {
        self.forget("srcloc");
    }

    /// Removes the notes on which accesses this one does not alias.
    pub fn forget_scopes(self) {
        ["alias.scope", "noalias"].into_iter().for_each(|kind| self.forget(kind));
    }

    /// Removes the note of this kind.
    pub fn forget(self, kind: &str) {
        self.note_edit();
        assert!(self.is_instruction());
        // SAFETY: it is an instruction, the name has this length, and a null node removes the note.
        unsafe {
            let kind = LLVMGetMDKindIDInContext(self.context().raw(), kind.as_ptr().cast(), kind.len() as u32);
            LLVMSetMetadata(self.raw, kind, std::ptr::null_mut());
        }
    }

    /// Where a function is defined.
    pub fn declared_at(self) -> Option<Location> {
        let Subprogram(node, _) = self.is_function().then(|| self.subprogram())??;
        // SAFETY: it is a subprogram, which is a scope.
        unsafe { Some(Location { file: file_of(node), line: LLVMDISubprogramGetLine(node), column: 1 }) }
    }

    pub fn subprogram(self) -> Option<Subprogram<'c>> {
        assert!(self.is_function());
        // SAFETY: it is a function.
        non_null(unsafe { LLVMGetSubprogram(self.raw) }).map(|node| Subprogram(node, PhantomData))
    }

    /// Makes this function the owner of the source locations that were another's.
    pub fn set_subprogram(self, subprogram: Subprogram<'c>) {
        assert!(self.is_function());
        self.note_edit();
        // SAFETY: it is a function, and metadata lives as long as the context.
        unsafe { LLVMSetSubprogram(self.raw, subprogram.0) }
    }
}

impl DebugScope<'_> {
    pub fn id(self) -> NodeId {
        NodeId(self.node.addr())
    }

    pub fn file_id(self) -> NodeId {
        // SAFETY: it is a scope.
        NodeId(unsafe { LLVMDIScopeGetFile(self.node) }.addr())
    }

    pub fn file(self) -> String {
        // SAFETY: it is a scope.
        unsafe { file_of(self.node) }
    }

    /// The scope around a block. A function has none.
    pub fn parent(self) -> Option<Self> {
        // SAFETY: it is a node of this context, and the parent operand of a block is a scope.
        unsafe {
            (!matches!(LLVMGetMetadataKind(self.node), LLVMDISubprogramMetadataKind)).then_some(())?;
            let parent = operand(self.instruction.context().raw(), self.node, PARENT_OPERAND)?;
            Some(Self { node: LLVMValueAsMetadata(parent.raw), ..self })
        }
    }
}

impl<'c> Frame<'c> {
    /// Zero where the optimizer merged instructions from different lines.
    pub fn line(self) -> u32 {
        // SAFETY: it is a location.
        unsafe { LLVMDILocationGetLine(self.location) }
    }

    pub fn column(self) -> u32 {
        // SAFETY: it is a location.
        unsafe { LLVMDILocationGetColumn(self.location).max(1) }
    }

    pub fn id(self) -> NodeId {
        NodeId(self.location.addr())
    }

    pub fn scope(self) -> DebugScope<'c> {
        // SAFETY: it is a location, which has a scope.
        DebugScope { node: unsafe { LLVMDILocationGetScope(self.location) }, instruction: self.instruction }
    }

    /// The call that this frame's function was inlined at.
    pub fn caller(self) -> Option<Self> {
        // SAFETY: it is a location, and what this returns is a location or null.
        Some(Self { location: non_null(unsafe { LLVMDILocationGetInlinedAt(self.location) })?, ..self })
    }

    pub fn location(self) -> Location {
        // SAFETY: it is a location, which has a scope.
        let file = unsafe { file_of(LLVMDILocationGetScope(self.location)) };
        Location { file, line: self.line(), column: self.column() }
    }

    /// The function's path, from its crate to its name, such as `core`, `ops`, `arith`, `{impl#141}`, `mul`.
    pub fn path(self) -> Vec<String> {
        let context = self.instruction.context().raw();
        // SAFETY: a location has a scope, and a scope's parent operand is null or a scope.
        unsafe {
            let parent = |&scope: &_| operand(context, scope, PARENT_OPERAND).map(|it| LLVMValueAsMetadata(it.raw));
            let named = |&scope: &_| {
                matches!(LLVMGetMetadataKind(scope), LLVMDISubprogramMetadataKind | LLVMDINamespaceMetadataKind)
            };
            let name = |scope| {
                let mut len = 0;
                let text = LLVMGetMDString(operand(context, scope, NAME_OPERAND)?.raw, &mut len);
                Some(copy_text(text, len as usize))
            };
            // A file ends the chain in C, and its operands are strings.
            let is_node = |&scope: &_| !LLVMIsAMDNode(LLVMMetadataAsValue(context, scope)).is_null();
            let scopes = successors(Some(LLVMDILocationGetScope(self.location)), |scope| parent(scope).filter(is_node));
            let mut path: Vec<_> = scopes.filter(named).filter_map(name).collect();
            path.reverse();
            path
        }
    }
}

/// # Safety
/// `node` is a metadata node of `context`.
unsafe fn operand<'c>(context: LLVMContextRef, node: LLVMMetadataRef, index: usize) -> Option<Value<'c>> {
    // SAFETY: the caller's promise, and the vector has room for every operand.
    unsafe {
        let node = LLVMMetadataAsValue(context, node);
        let mut operands = vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(node) as usize];
        LLVMGetMDNodeOperands(node, operands.as_mut_ptr());
        Value::new(*operands.get(index)?)
    }
}

/// # Safety
/// `scope` is a scope.
unsafe fn file_of(scope: LLVMMetadataRef) -> String {
    let (mut folder_len, mut name_len) = (0, 0);
    // SAFETY: a scope's file is null, or has strings of the lengths returned.
    unsafe {
        let Some(file) = non_null(LLVMDIScopeGetFile(scope)) else { return String::new() };
        let folder = copy_text(LLVMDIFileGetDirectory(file, &mut folder_len), folder_len as usize);
        let name = copy_text(LLVMDIFileGetFilename(file, &mut name_len), name_len as usize);
        Path::new(&folder).join(name).display().to_string()
    }
}
