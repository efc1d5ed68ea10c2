//! Derivatives. The kernels that need Enzyme are behind the feature `reverse`.

pub mod functions;
#[cfg(feature = "reverse")]
pub mod reverse;
pub mod together;
