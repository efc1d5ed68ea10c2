; `x % y` for a quotient that a float holds, in a dozen instructions. FLOAT, SUFFIX, LEAST and ROUTINE are filled in.
;
; Where |x| >= |y|, `x - q * y` is a multiple of the last place of `y` for any whole `q`. So if it is below `y` it is exact, however
; roughly `q` was found. From LEAST on, no such multiple is subnormal, and `.ftz` changes nothing.

declare FLOAT @ROUTINE(FLOAT, FLOAT)

define linkonce_odr FLOAT @__warpsmith_ROUTINE(FLOAT %x, FLOAT %y) alwaysinline nounwind {
  %a = call FLOAT @llvm.fabs.SUFFIX(FLOAT %x)
  %b = call FLOAT @llvm.fabs.SUFFIX(FLOAT %y)
  %inverse = fdiv afn FLOAT -1.0, %b
  %ratio = fmul FLOAT %a, %inverse
  %quotient = call FLOAT @llvm.roundeven.SUFFIX(FLOAT %ratio)
  %rest = call FLOAT @llvm.fma.SUFFIX(FLOAT %quotient, FLOAT %b, FLOAT %a)
  %size = call FLOAT @llvm.fabs.SUFFIX(FLOAT %rest)
  %is_exact = fcmp olt FLOAT %size, %b
  %is_normal = fcmp oge FLOAT %b, LEAST
  %is_quick = and i1 %is_exact, %is_normal
  br i1 %is_quick, label %quick, label %slow

quick:
  %is_over = fcmp olt FLOAT %rest, 0.0
  ; An `fadd` would count as the caller's, and so could fuse with a product that is the divisor.
  %times = select i1 %is_over, FLOAT 1.0, FLOAT 0.0
  %magnitude = call FLOAT @llvm.fma.SUFFIX(FLOAT %times, FLOAT %b, FLOAT %rest)
  %signed = call FLOAT @llvm.copysign.SUFFIX(FLOAT %magnitude, FLOAT %x)
  %is_less = fcmp olt FLOAT %a, %b
  %result = select i1 %is_less, FLOAT %x, FLOAT %signed
  ret FLOAT %result

slow:
  %exact = call FLOAT @ROUTINE(FLOAT %x, FLOAT %y)
  ret FLOAT %exact
}
