//! Derivatives. The kernels that need Enzyme are behind the feature `reverse`.

#[cfg(feature = "reverse")]
#[path = "../../../../../example-gradients/kernels/src/fit.rs"]
pub mod fit;
#[cfg(feature = "reverse")]
#[path = "../../../../../example-gradients/kernels/src/forces.rs"]
pub mod forces;
pub mod functions;
#[cfg(feature = "reverse")]
pub mod reverse;
pub mod together;
