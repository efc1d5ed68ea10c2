; The functions of operations.rs, which puts its prefix in place of the dot that starts a name.

attributes #0 = { alwaysinline nounwind convergent }

define void @.sync() #0 {
  call void @llvm.nvvm.barrier.cta.BARRIER(i32 0)
  ret void
}

; Any warp may have returned, so each of the others clears all of it.
define void @.clear(ptr %memory, i32 %words) #0 {
start:
  %present = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 true)
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  %from_own = shl i32 -1, %lane
  %before_own = xor i32 %from_own, -1
  %below = and i32 %present, %before_own
  %rank = call i32 @llvm.ctpop.i32(i32 %below)
  %count = call i32 @llvm.ctpop.i32(i32 %present)
  br label %test
test:
  %index = phi i32 [ %rank, %start ], [ %next, %store ]
  %is_in = icmp ult i32 %index, %words
  br i1 %is_in, label %store, label %done
store:
  %place = getelementptr inbounds i32, ptr %memory, i32 %index
  store atomic i32 0, ptr %place monotonic, align 4
  %next = add i32 %index, %count
  br label %test
done:
  ret void
}

; The lane that `shfl` has a lane read. The modes are 0 for `idx`, 1 for `up`, 2 for `down` and 3 for `bfly`.
define i32 @.source(i32 %lane, i32 %mode, i32 %operand, i32 %clamp) #0 {
  %by = and i32 %operand, 31
  %shifted = lshr i32 %clamp, 8
  %segment = and i32 %shifted, 31
  %within = xor i32 %segment, 31
  %first = and i32 %lane, %segment
  %limit = and i32 %clamp, %within
  %bound = or i32 %first, %limit
  %offset = and i32 %by, %within
  %indexed = or i32 %first, %offset
  %moved = call i32 @.step(i32 %lane, i32 %mode, i32 %by)
  %is_indexed = icmp eq i32 %mode, 0
  %source = select i1 %is_indexed, i32 %indexed, i32 %moved
  %is_up = icmp eq i32 %mode, 1
  %is_above = icmp sge i32 %source, %bound
  %is_below = icmp sle i32 %source, %bound
  %is_valid = select i1 %is_up, i1 %is_above, i1 %is_below
  %result = select i1 %is_valid, i32 %source, i32 %lane
  ret i32 %result
}

define i32 @.step(i32 %lane, i32 %mode, i32 %by) #0 {
  %up = sub i32 %lane, %by
  %down = add i32 %lane, %by
  %across = xor i32 %lane, %by
  %is_up = icmp eq i32 %mode, 1
  %is_down = icmp eq i32 %mode, 2
  %not_up = select i1 %is_down, i32 %down, i32 %across
  %result = select i1 %is_up, i32 %up, i32 %not_up
  ret i32 %result
}

define float @.from.float(float %own, i32 %mask, i32 %lane) #0 {
  %bits = bitcast float %own to i32
  %theirs = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %mask, i32 %bits, i32 %lane, i32 31)
  %result = bitcast i32 %theirs to float
  ret float %result
}

define double @.from.double(double %own, i32 %mask, i32 %lane) #0 {
  %words = bitcast double %own to <2 x float>
  %low = extractelement <2 x float> %words, i32 0
  %high = extractelement <2 x float> %words, i32 1
  %their_low = call float @.from.float(float %low, i32 %mask, i32 %lane)
  %their_high = call float @.from.float(float %high, i32 %mask, i32 %lane)
  %half = insertelement <2 x float> poison, float %their_low, i32 0
  %both = insertelement <2 x float> %half, float %their_high, i32 1
  %result = bitcast <2 x float> %both to double
  ret double %result
}

; For each type.

define TANGENT @.times.TANGENT(TANGENT %t, WORD %bits) #0 {
  %by = bitcast WORD %bits to TANGENT
  %is_zero = fcmp oeq TANGENT %t, 0.0
  %product = fmul TANGENT %t, %by
  %result = select i1 %is_zero, TANGENT 0.0, TANGENT %product
  ret TANGENT %result
}

define TANGENT @.times.TANGENT.adjoint(TANGENT %d, WORD %bits) #0 {
  %result = call TANGENT @.times.TANGENT(TANGENT %d, WORD %bits)
  ret TANGENT %result
}

define TANGENT @.over.TANGENT(TANGENT %t, WORD %bits) #0 {
  %by = bitcast WORD %bits to TANGENT
  %is_zero = fcmp oeq TANGENT %t, 0.0
  %quotient = fdiv TANGENT %t, %by
  %result = select i1 %is_zero, TANGENT 0.0, TANGENT %quotient
  ret TANGENT %result
}

define TANGENT @.over.TANGENT.adjoint(TANGENT %d, WORD %bits) #0 {
  %result = call TANGENT @.over.TANGENT(TANGENT %d, WORD %bits)
  ret TANGENT %result
}

; Reading and adding are each other's adjoints.

define TANGENT @.read.plain.TANGENT(TANGENT, ptr %place, i1 %is_used) #0 {
  br i1 %is_used, label %use, label %skip
use:
  %t = load TANGENT, ptr %place
  ret TANGENT %t
skip:
  ret TANGENT 0.0
}

define TANGENT @.read.atomic.TANGENT(TANGENT, ptr %place, i1 %is_used) #0 {
  br i1 %is_used, label %use, label %skip
use:
  %bits = load atomic WORD, ptr %place monotonic, align BYTES
  %t = bitcast WORD %bits to TANGENT
  ret TANGENT %t
skip:
  ret TANGENT 0.0
}

define TANGENT @.add.plain.TANGENT(TANGENT %t, ptr %place, i1 %is_used) #0 {
  br i1 %is_used, label %use, label %done
use:
  %old = load TANGENT, ptr %place
  %new = fadd TANGENT %old, %t
  store TANGENT %new, ptr %place
  br label %done
done:
  ret TANGENT 0.0
}

define TANGENT @.add.atomic.TANGENT(TANGENT %t, ptr %place, i1 %is_used) #0 {
  br i1 %is_used, label %use, label %done
use:
  atomicrmw fadd ptr %place, TANGENT %t monotonic
  br label %done
done:
  ret TANGENT 0.0
}

define TANGENT @.read.plain.TANGENT.adjoint(TANGENT %d, ptr %place, i1 %is_used) #0 {
  %zero = call TANGENT @.add.plain.TANGENT(TANGENT %d, ptr %place, i1 %is_used)
  ret TANGENT %zero
}

define TANGENT @.read.atomic.TANGENT.adjoint(TANGENT %d, ptr %place, i1 %is_used) #0 {
  %zero = call TANGENT @.add.atomic.TANGENT(TANGENT %d, ptr %place, i1 %is_used)
  ret TANGENT %zero
}

define TANGENT @.add.plain.TANGENT.adjoint(TANGENT, ptr %place, i1 %is_used) #0 {
  %d = call TANGENT @.read.plain.TANGENT(TANGENT 0.0, ptr %place, i1 %is_used)
  ret TANGENT %d
}

define TANGENT @.add.atomic.TANGENT.adjoint(TANGENT, ptr %place, i1 %is_used) #0 {
  %d = call TANGENT @.read.atomic.TANGENT(TANGENT 0.0, ptr %place, i1 %is_used)
  ret TANGENT %d
}

; The value that a store overwrites gets nothing of what later loads have added.

define TANGENT @.write.plain.TANGENT(TANGENT %t, ptr %place, i1 %is_used) #0 {
  br i1 %is_used, label %use, label %done
use:
  store TANGENT %t, ptr %place
  br label %done
done:
  ret TANGENT 0.0
}

define TANGENT @.write.plain.TANGENT.adjoint(TANGENT, ptr %place, i1 %is_used) #0 {
  %d = call TANGENT @.read.plain.TANGENT(TANGENT 0.0, ptr %place, i1 %is_used)
  call TANGENT @.write.plain.TANGENT(TANGENT 0.0, ptr %place, i1 %is_used)
  ret TANGENT %d
}

define TANGENT @.write.atomic.TANGENT(TANGENT %t, ptr %place, i1 %is_used) #0 {
  br i1 %is_used, label %use, label %done
use:
  %bits = bitcast TANGENT %t to WORD
  store atomic WORD %bits, ptr %place monotonic, align BYTES
  br label %done
done:
  ret TANGENT 0.0
}

; Of the threads that have stored to one cell together, only one may get its adjoint.
define TANGENT @.write.atomic.TANGENT.adjoint(TANGENT, ptr %place, i1 %is_used) #0 {
  br i1 %is_used, label %use, label %skip
use:
  %bits = atomicrmw xchg ptr %place, WORD 0 monotonic
  %d = bitcast WORD %bits to TANGENT
  ret TANGENT %d
skip:
  ret TANGENT 0.0
}

define TANGENT @.shuffle.TANGENT(TANGENT %t, i32 %mask, i32 %mode, i32 %operand, i32 %clamp, i1) #0 {
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  %source = call i32 @.source(i32 %lane, i32 %mode, i32 %operand, i32 %clamp)
  %result = call TANGENT @.from.TANGENT(TANGENT %t, i32 %mask, i32 %source)
  ret TANGENT %result
}

; Each lane gets the sum over the lanes that have read it. If all have moved by the same step, those are itself and one other.
define TANGENT @.shuffle.TANGENT.adjoint(TANGENT %d, i32 %mask, i32 %mode, i32 %operand, i32 %clamp, i1 %is_uniform) #0 {
start:
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  %present = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask, i1 true)
  %source = call i32 @.source(i32 %lane, i32 %mode, i32 %operand, i32 %clamp)
  %is_step = icmp ne i32 %mode, 0
  %has_one = and i1 %is_uniform, %is_step
  br i1 %has_one, label %one, label %each
one:
  %by = and i32 %operand, 31
  %is_across = icmp eq i32 %mode, 3
  %minus_by = sub i32 0, %by
  %back = select i1 %is_across, i32 %by, i32 %minus_by
  %beyond = call i32 @.step(i32 %lane, i32 %mode, i32 %back)
  %wrapped = and i32 %beyond, 31
  %from_there = lshr i32 %present, %wrapped
  %is_present = trunc i32 %from_there to i1
  %reader = select i1 %is_present, i32 %wrapped, i32 %lane
  %theirs = call TANGENT @.from.TANGENT(TANGENT %d, i32 %mask, i32 %reader)
  %their_source = call i32 @.source(i32 %reader, i32 %mode, i32 %operand, i32 %clamp)
  %reads_this = icmp eq i32 %their_source, %lane
  %is_other = icmp ne i32 %reader, %lane
  %counts = and i1 %reads_this, %is_other
  %from_other = select i1 %counts, TANGENT %theirs, TANGENT 0.0
  %reads_itself = icmp eq i32 %source, %lane
  %from_itself = select i1 %reads_itself, TANGENT %d, TANGENT 0.0
  %both = fadd TANGENT %from_other, %from_itself
  ret TANGENT %both
each:
  %left = phi i32 [ %present, %start ], [ %rest, %each ]
  %sum = phi TANGENT [ 0.0, %start ], [ %more, %each ]
  %next = call i32 @llvm.cttz.i32(i32 %left, i1 true)
  %next_d = call TANGENT @.from.TANGENT(TANGENT %d, i32 %mask, i32 %next)
  %next_source = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %mask, i32 %source, i32 %next, i32 31)
  %is_ours = icmp eq i32 %next_source, %lane
  %term = select i1 %is_ours, TANGENT %next_d, TANGENT 0.0
  %more = fadd TANGENT %sum, %term
  %less = add i32 %left, -1
  %rest = and i32 %left, %less
  %is_last = icmp eq i32 %rest, 0
  br i1 %is_last, label %done, label %each
done:
  ret TANGENT %more
}

; Forwards, the region's own barriers serve the tangents too.

define TANGENT @.barrier.TANGENT(TANGENT) #0 {
  ret TANGENT 0.0
}

define TANGENT @.barrier.TANGENT.adjoint(TANGENT) #0 {
  call void @.sync()
  ret TANGENT 0.0
}

define TANGENT @.warp_barrier.TANGENT(TANGENT, i32) #0 {
  ret TANGENT 0.0
}

define TANGENT @.warp_barrier.TANGENT.adjoint(TANGENT, i32 %mask) #0 {
  call void @llvm.nvvm.bar.warp.sync(i32 %mask)
  ret TANGENT 0.0
}
