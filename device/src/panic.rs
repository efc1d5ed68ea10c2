//! The panic handler: it reports where the panic was, and stops the launch.

use core::panic::PanicInfo;

unsafe extern "C" {
    /// A marker. The build helper turns its arguments into numbers, and the call into a store of those numbers to the
    /// host's memory, a fence and a trap. So no string and no formatting code reaches the device.
    fn __warpsmith_panic(location: *const u8, message: *const u8, message_len: usize) -> !;
}

#[panic_handler]
fn panic(info: &PanicInfo) -> ! {
    let location = info.location().map_or(core::ptr::null(), |location| core::ptr::from_ref(location).cast());
    let message = info.message().as_str().unwrap_or("");
    // SAFETY: the location is null or valid, and the message is a string with its length.
    unsafe { __warpsmith_panic(location, message.as_ptr(), message.len()) }
}
