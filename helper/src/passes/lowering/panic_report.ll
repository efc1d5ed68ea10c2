; Tells the host about a panic, and stops the launch.
;
; The runtime points the record at mapped host memory, which outlives the context that the trap destroys. Where the PTX
; is loaded some other way, the record goes to a variable that nobody reads.

@unread_panic_record = internal addrspace(1) global [16 x i8] zeroinitializer, align 16
@__warpsmith_panic_record = addrspace(4) externally_initialized global ptr addrspace(1) @unread_panic_record, align 8

define linkonce_odr void @__warpsmith_report_panic(i32 %site, i32 %thread, i32 %block.x, i32 %block.yz) alwaysinline noreturn nounwind {
  ; One store, so that the words of threads that panic together do not mix.
  %first = insertelement <4 x i32> poison, i32 %site, i32 0
  %second = insertelement <4 x i32> %first, i32 %thread, i32 1
  %third = insertelement <4 x i32> %second, i32 %block.x, i32 2
  %words = insertelement <4 x i32> %third, i32 %block.yz, i32 3
  %record = load ptr addrspace(1), ptr addrspace(4) @__warpsmith_panic_record, align 8
  store volatile <4 x i32> %words, ptr addrspace(1) %record, align 16
  call void @llvm.nvvm.membar.sys()
  call void @llvm.trap()
  unreachable
}
