//! The formats of a bundle. Their grammar is that of the runtime's `__bundle!` macro.

/// Libraries publish prebuilt bundles, so every release of the runtime reads all formats that came before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    /// A kernel's fingerprint leaves out its source. Signatures and the stack size are only in the PTX.
    One = 1,
    /// A kernel's fingerprint covers its source. Signatures and the stack size are data beside the PTX.
    Two = 2,
    /// A kernel may have a [variant](crate::variant).
    Three = 3,
}

impl Format {
    /// The one that the build helper writes.
    pub const CURRENT: Self = Self::Three;
}

/// With a number of bytes after it, as the last line of PTX, this asks the runtime for a stack of that size. The runtime
/// looks for it in a bundle of [`Format::One`], and in text that has no bundle.
pub const STACK_COMMENT: &str = "// warpsmith: stack ";
