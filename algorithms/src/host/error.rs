//! Why a call is refused.

use std::fmt;

/// The result of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error of a call. It converts to and from [`warpsmith::Error`], and its `Debug` prints the same message as
/// `Display`.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument has another length than the others ask for.
    #[error("`{argument}` has {len} elements but needs {expected}, {reason}; pass a buffer or a view of that length")]
    #[non_exhaustive]
    LengthMismatch {
        /// Its name.
        argument: &'static str,
        /// Its length.
        len: usize,
        /// The length that it needs.
        expected: usize,
        /// Why, in words.
        reason: &'static str,
    },

    /// An argument has more elements than [`MAX_LEN`](crate::MAX_LEN), or than its call allows.
    #[error("`{argument}` has {len} elements, and this call takes at most {limit}; work on views of it")]
    #[non_exhaustive]
    TooLong {
        /// Its name.
        argument: &'static str,
        /// Its length.
        len: usize,
        /// The most that it may have.
        limit: usize,
    },

    /// An argument belongs to another device than the algorithms.
    #[error(
        "`{argument}` belongs to {owner}, and these algorithms to another device, {device}; make all from one `Device`"
    )]
    #[non_exhaustive]
    WrongDevice {
        /// Its name.
        argument: &'static str,
        /// Its device.
        owner: String,
        /// That of the algorithms.
        device: String,
    },

    /// The caller's scratch memory is too small.
    #[error(
        "this call needs {needed} bytes of scratch memory, and was given {given}; the module `scratch` has the sizes"
    )]
    #[non_exhaustive]
    ScratchTooSmall {
        /// The bytes that the call needs.
        needed: usize,
        /// Those that there are.
        given: usize,
    },

    /// A histogram's range cannot be divided into bins.
    #[error("a histogram's range {problem}")]
    #[non_exhaustive]
    Range {
        /// What is wrong with it, and the cure.
        problem: &'static str,
    },

    /// A call that returns a value was made in a capture, where nothing runs.
    #[error("cannot return a result while the stream is being captured into a graph; use the call's `_into` form")]
    Capturing,

    /// Another library is capturing the stream. Its graph would use the call's own scratch memory after that is freed.
    #[error("another library's graph cannot keep scratch memory alive; pass your own to `with_scratch`, and keep it")]
    ForeignCapture,

    /// The runtime failed, or reported a kernel that did.
    #[error(transparent)]
    Runtime(#[from] warpsmith::Error),
}

impl From<Error> for warpsmith::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Runtime(error) => error,
            error => Self::Library(error.to_string()),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
