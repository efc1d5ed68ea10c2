//! Every symbol that LLVM or the build helper gives a meaning to, with a stand-in for the host.

/// Declares device functions by their symbol. On the host each is an ordinary function that panics.
macro_rules! device_functions {
    ($($(#[$attribute:meta])* $symbol:literal fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        #[cfg(target_arch = "nvptx64")]
        unsafe extern "C" {
            $(
                $(#[$attribute])*
                #[link_name = $symbol]
                pub fn $name($($argument: $type),*) $(-> $result)?;
            )*
        }

        $(
            $(#[$attribute])*
            ///
            /// # Safety
            /// That of the instruction or marker of the same name.
            #[cfg(not(target_arch = "nvptx64"))]
            #[track_caller]
            pub unsafe fn $name($(_: $type),*) $(-> $result)? {
                panic!(concat!("`", stringify!($name), "` needs a GPU: call this code from a kernel, and launch that"))
            }
        )*
    };
}

device_functions! {
    "llvm.nvvm.read.ptx.sreg.tid.x" fn thread_idx_x() -> u32;
    "llvm.nvvm.read.ptx.sreg.tid.y" fn thread_idx_y() -> u32;
    "llvm.nvvm.read.ptx.sreg.tid.z" fn thread_idx_z() -> u32;
    "llvm.nvvm.read.ptx.sreg.ctaid.x" fn block_idx_x() -> u32;
    "llvm.nvvm.read.ptx.sreg.ctaid.y" fn block_idx_y() -> u32;
    "llvm.nvvm.read.ptx.sreg.ctaid.z" fn block_idx_z() -> u32;
    "llvm.nvvm.read.ptx.sreg.ntid.x" fn block_dim_x() -> u32;
    "llvm.nvvm.read.ptx.sreg.ntid.y" fn block_dim_y() -> u32;
    "llvm.nvvm.read.ptx.sreg.ntid.z" fn block_dim_z() -> u32;
    "llvm.nvvm.read.ptx.sreg.nctaid.x" fn grid_dim_x() -> u32;
    "llvm.nvvm.read.ptx.sreg.nctaid.y" fn grid_dim_y() -> u32;
    "llvm.nvvm.read.ptx.sreg.nctaid.z" fn grid_dim_z() -> u32;
    "llvm.nvvm.read.ptx.sreg.laneid" fn lane_id() -> u32;

    "llvm.nvvm.barrier.cta.sync.all" fn barrier(id: u32);
    "llvm.nvvm.barrier.cta.sync.aligned.all" fn aligned_barrier(id: u32);
    "llvm.nvvm.bar.warp.sync" fn sync_warp(lanes: u32);

    "llvm.nvvm.shfl.sync.idx.i32" fn shuffle(lanes: u32, value: u32, lane: u32, clamp: u32) -> u32;
    "llvm.nvvm.shfl.sync.up.i32" fn shuffle_up(lanes: u32, value: u32, delta: u32, clamp: u32) -> u32;
    "llvm.nvvm.shfl.sync.down.i32" fn shuffle_down(lanes: u32, value: u32, delta: u32, clamp: u32) -> u32;
    "llvm.nvvm.shfl.sync.bfly.i32" fn shuffle_xor(lanes: u32, value: u32, mask: u32, clamp: u32) -> u32;
    "llvm.nvvm.vote.ballot.sync" fn ballot(lanes: u32, vote: bool) -> u32;
    "llvm.nvvm.redux.sync.add" fn redux_add(value: u32, lanes: u32) -> u32;

    "vprintf" fn vprintf(format: *const u8, arguments: *const u8) -> i32;

    /// The build's value for a NUL-terminated key.
    "__nvvm_reflect" fn reflect(key: *const u8) -> i32;

    // Markers: the build helper replaces each call with what Rust cannot express.
    "__warpsmith_sm" fn target_sm() -> u32;
    "__warpsmith_shared" fn shared_memory(size: usize, align: usize) -> *mut u8;
    "__warpsmith_atomic_add_f32" fn atomic_add_f32(place: *mut f32, value: f32) -> f32;
    "__warpsmith_atomic_add_f64" fn atomic_add_f64(place: *mut f64, value: f64) -> f64;
}
