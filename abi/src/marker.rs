//! Markers: functions that the device library calls and no crate defines. The build helper replaces each call with what
//! Rust cannot express.
//!
//! `#[link_name]` takes no constant, so each name is also available as a literal, from a macro.

/// The literal for a symbol of Warpsmith's own, from the parts that follow [`PREFIX`].
#[macro_export]
macro_rules! symbol {
    ($($part:expr),*) => { ::core::concat!("__warpsmith_", $($part),*) };
}

/// The literal for the marker that stands for the intrinsic `llvm.<name>`. rustc keeps the symbols under `llvm.` for an
/// internal ABI, whose name and rules change between releases.
#[macro_export]
macro_rules! intrinsic_marker {
    ($name:expr) => {
        $crate::symbol!("llvm.", $name)
    };
}

/// The literal for the marker that returns 1 if the target has the feature of this name, and else 0.
#[macro_export]
macro_rules! feature_marker {
    ($name:expr) => {
        $crate::symbol!("has_feature.", $name)
    };
}

/// The literal for the marker of an operation on a 16-bit float type, or on a pair, such as `("bf16x2", "add")`.
#[macro_export]
macro_rules! short_float_marker {
    ($type:expr, $operation:expr) => {
        $crate::symbol!($type, "_", $operation)
    };
}

/// The literal for the inline PTX that stands before each safe `cp.async`, with the destination's address and size as its
/// operands. It ends the group of copies, since PTX leaves two copies to one place in a group undefined. The build helper
/// removes it where the group has no other copy to that place.
#[macro_export]
macro_rules! copy_guard {
    ($address:literal, $bytes:literal) => {
        ::core::concat!("cp.async.commit_group; // before a copy to ", $address, " of ", $bytes, " bytes")
    };
}

/// Begins the name of every marker, and of all code that the build helper adds.
pub const PREFIX: &str = symbol!("");
/// Begins each [`intrinsic_marker!`].
pub const INTRINSIC_PREFIX: &str = intrinsic_marker!("");
/// Begins each [`feature_marker!`].
pub const FEATURE_PREFIX: &str = feature_marker!("");

/// Begins each marker of derivatives.
pub const DERIVATIVE_PREFIX: &str = symbol!("ad.");

/// Calls a macro with the table of all other markers. A row has the name of its constant here, the end of its symbol, and
/// the function as the device library declares it.
#[macro_export]
macro_rules! with_markers {
    ($then:ident) => {
        $then! {
            /// The target's number. Unlike reflection, it has an answer in every build.
            SM = "sm" fn target_sm() -> u32;
            /// 1 if the build flushes subnormal `f32`s to zero, and else 0. It too has an answer in every build.
            FTZ = "ftz" fn flushes_subnormals() -> u32;
            /// Reports a panic to the host, and traps. The location is null or a `core::panic::Location`.
            PANIC = "panic" fn report_panic(location: *const u8, message: *const u8, message_len: usize) -> !;
            /// Whether the build has proved that the warp has 32 lanes, and that all come here together.
            IS_WHOLE_WARP = "is_whole_warp" fn is_whole_warp() -> bool;
            /// Whether the build has proved that all threads of the block come here.
            IS_WHOLE_BLOCK = "is_whole_block" fn is_whole_block() -> bool;
            /// The build fails unless it proves that the warp has 32 lanes, and that all come here together.
            NEEDS_WHOLE_WARP = "needs_whole_warp" fn needs_whole_warp();
            /// The build fails unless it proves that all 128 threads of a warpgroup come here together, with one value.
            NEEDS_WHOLE_WARPGROUP = "needs_whole_warpgroup" fn needs_whole_warpgroup(value: u64);
            /// The build fails unless it proves that all threads of the cluster come here.
            NEEDS_WHOLE_CLUSTER = "needs_whole_cluster" fn needs_whole_cluster();
            /// Says that threads themselves read tiles of the shape with this constant key.
            READS_TILES = "reads_tiles" fn reads_tiles(key: u64);
            /// Whether the kernel may come to that marker with the same key.
            ARE_TILES_READ = "are_tiles_read" fn are_tiles_read(key: u64) -> bool;
            /// What follows this call's basic block belongs to the role of a warpgroup.
            START_ROLES = "start_roles" fn start_roles();
            /// Returns from the kernel, into which the caller is inlined.
            END_THREAD = "end_thread" fn end_thread() -> !;
            /// The `wgmma.mma_async` of a constant [form](crate::wgmma::Form). `a` points to a descriptor or to four registers.
            WGMMA = "wgmma" fn wgmma(form: u64, sums: *mut u32, a: *const u32, b: u64);
            /// Keeps code that uses these words from moving past here. The constant is twice their number, plus 1 for floats.
            PIN = "pin" fn pin(constant: u64, words: *mut u32);
            /// A variable in shared memory, one for each call.
            SHARED = "shared" fn shared_memory(size: usize, align: usize) -> *mut u8;
            /// The dynamic shared memory. The build fails if a kernel has two calls whose `word_bytes` differ, and are not 0.
            DYNAMIC_SHARED = "dynamic_shared" fn dynamic_shared_memory(align: usize, word_bytes: usize) -> *mut u8;
            /// Asks for the loop around it to be unrolled so many times, or with 0 wholly.
            UNROLL = "unroll" fn unroll(times: u32);
            /// A relaxed atomic addition, which returns the earlier value.
            ATOMIC_ADD_F32 = "atomic_add_f32" fn atomic_add_f32(place: *mut f32, value: f32) -> f32;
            /// The same for an `f64`.
            ATOMIC_ADD_F64 = "atomic_add_f64" fn atomic_add_f64(place: *mut f64, value: f64) -> f64;
            /// The address in the global state space of a generic pointer into it.
            GLOBAL_ADDRESS = "global_address" fn global_address(place: *const u8) -> u64;
            /// The address in the shared state space of a generic pointer into it.
            SHARED_ADDRESS = "shared_address" fn shared_address(place: *const u8) -> u32;
            /// A volatile read of 16 bytes of shared memory. Both pointers are aligned to 16.
            LOAD_QUAD = "load_quad" fn load_quad(to: *mut [u32; 4], from: *const [u32; 4]);
            /// The same for a write.
            STORE_QUAD = "store_quad" fn store_quad(to: *mut [u32; 4], from: *const [u32; 4]);
            /// Copies a word of 1, 2, 4, 8 or 16 bytes, aligned to that, with a plain store to global memory. To LLVM and to PTX,
            /// unlike to Rust, it may race with other such stores.
            STORE_WORD = "store_word" fn store_word(to: *mut u8, from: *const u8, bytes: usize);
            /// `shfl.sync.up`, with bit 32 set if there was such a lane.
            SHUFFLE_UP = "shuffle_up" fn try_shuffle_up(lanes: u32, value: u32, delta: u32, clamp: u32) -> u64;
            /// An `f16` as an `f32`.
            F16_WIDEN = "f16_widen" fn f16_widen(bits: u16) -> f32;
            /// The low (0) or the high (1) `f16` of a pair, as an `f32`.
            F16X2_WIDEN = "f16x2_widen" fn f16x2_widen(bits: u32, half: u32) -> f32;
            /// Starts the code that is differentiated, in reverse if the constant is 1. The location is a `core::panic::Location`.
            BEGIN_DERIVATIVE = "ad.begin" fn begin_derivative(is_reverse: u32, location: *const u8) -> u32;
            /// Ends it, given what its start returned. From here on the slots of its inputs and outputs have their results.
            END_DERIVATIVE = "ad.end" fn end_derivative(start: u32);
            /// The value, as a variable. Forwards the slot has its tangent. In reverse the slot is given its gradient.
            INPUT_F32 = "ad.input.f32" fn input_f32(value: f32, slot: *mut f32) -> f32;
            /// The same for an `f64`.
            INPUT_F64 = "ad.input.f64" fn input_f64(value: f64, slot: *mut f64) -> f64;
            /// Names a result. Forwards the slot is given its tangent. In reverse the slot has its weight.
            OUTPUT_F32 = "ad.output.f32" fn output_f32(value: f32, slot: *mut f32);
            /// The same for an `f64`.
            OUTPUT_F64 = "ad.output.f64" fn output_f64(value: f64, slot: *mut f64);
            /// `values`, as variables whose gradient is added at the same offsets in global memory. Their layout repeats after
            /// `period` bytes, and the masks have a bit for each 4 bytes at which an `f32` or an `f64` starts. Those three are constants.
            INPUT_SLICE = "ad.slice" fn input_slice(values: *const u8, gradient: *mut u8, period: usize, singles: u64, doubles: u64) -> *const u8;
            /// Any four bytes, without a derivative.
            CONSTANT_F32 = "ad.constant.f32" fn constant_f32(value: core::mem::MaybeUninit<f32>) -> core::mem::MaybeUninit<f32>;
            /// The same for eight.
            CONSTANT_F64 = "ad.constant.f64" fn constant_f64(value: core::mem::MaybeUninit<f64>) -> core::mem::MaybeUninit<f64>;
            /// The value, with `slope` times the derivative of `of` added to its own.
            FOLLOW_F32 = "ad.follow.f32" fn follow_f32(value: f32, of: f32, slope: f32) -> f32;
            /// The same for an `f64`.
            FOLLOW_F64 = "ad.follow.f64" fn follow_f64(value: f64, of: f64, slope: f64) -> f64;
            /// The results of a rule's derivative for a change that varies and for one that does not. The build fails if they are
            /// one value, or if the second varies.
            CHANGES = "ad.changes" fn changes(varying: f64, fixed: f64);
            /// Gives the reverse derivative around it a tape of this constant size.
            TAPE = "ad.tape" fn tape(bytes: usize);
        }
    };
}

macro_rules! constants {
    ($($(#[$doc:meta])* $constant:ident = $end:literal fn $name:ident $arguments:tt $(-> $result:ty)?;)*) => {
        $($(#[$doc])* pub const $constant: &str = symbol!($end);)*
    };
}
with_markers!(constants);
