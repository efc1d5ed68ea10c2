; `realloc` in a stack slot. Nothing is freed, but the newest tape grows in place.

@__warpsmith_tape.full = linkonce_odr constant [101 x i8] c"the derivative's tape is full; give it more bytes with `ad::tape`, or use `ad::jvp`, which needs none"

declare void @PANIC(ptr, ptr, i64) noreturn nounwind

define linkonce_odr void @__warpsmith_tape.check(ptr %place, ptr %memory, i64 %capacity, ptr %location) alwaysinline nounwind {
  %address = ptrtoint ptr %place to i64
  %first = ptrtoint ptr %memory to i64
  %offset = sub i64 %address, %first
  %is_in = icmp ult i64 %offset, %capacity
  br i1 %is_in, label %done, label %fail
done:
  ret void
fail:
  call void @PANIC(ptr %location, ptr @__warpsmith_tape.full, i64 101)
  unreachable
}

; %marks has the offsets of the newest tape and of the free space. Enzyme asks ahead for the tape of a loop that may never run, with
; any size. So a tape that does not fit starts at the end of the slot, where its next access fails.
define linkonce_odr ptr @__warpsmith_tape.take(ptr %old, i64 %size, ptr %marks, ptr %memory, i64 %capacity) alwaysinline nounwind {
  %free_mark = getelementptr i8, ptr %marks, i64 8
  %newest = load i64, ptr %marks
  %free = load i64, ptr %free_mark
  %newest_tape = getelementptr i8, ptr %memory, i64 %newest
  %has_old = icmp ne ptr %old, null
  %is_same = icmp eq ptr %old, %newest_tape
  %grows = and i1 %has_old, %is_same
  %start = select i1 %grows, i64 %newest, i64 %free
  %room = sub i64 %capacity, %start
  %has_room = icmp ule i64 %size, %room
  %beyond = getelementptr i8, ptr %memory, i64 %capacity
  %has_fitted = icmp ne ptr %old, %beyond
  %fits = and i1 %has_room, %has_fitted
  br i1 %fits, label %take, label %full
take:
  %padded = add i64 %size, 15
  %whole = and i64 %padded, -16
  %end = add i64 %start, %whole
  store i64 %start, ptr %marks
  store i64 %end, ptr %free_mark
  %new = getelementptr inbounds i8, ptr %memory, i64 %start
  %moves = xor i1 %has_old, %grows
  br i1 %moves, label %copy, label %done
  ; The old tape lies before the new one. What follows it may be copied too, which does no harm.
copy:
  %offset = phi i64 [ 0, %take ], [ %next, %copy ]
  %from = getelementptr i8, ptr %old, i64 %offset
  %to = getelementptr i8, ptr %new, i64 %offset
  %quad = load <4 x i32>, ptr %from, align 16
  store <4 x i32> %quad, ptr %to, align 16
  %next = add i64 %offset, 16
  %goes_on = icmp ult i64 %next, %whole
  br i1 %goes_on, label %copy, label %done
done:
  ret ptr %new
full:
  ret ptr %beyond
}
