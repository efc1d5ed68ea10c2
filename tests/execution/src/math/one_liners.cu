// The kernels of kernels/src/math/one_liners.rs, for nvcc.

#define UNARY(name, T, function)                             \
    extern "C" __global__ void name(const T* x, T* result) { \
        result[threadIdx.x] = function(x[threadIdx.x]);      \
    }

#define BINARY(name, T, function)                                        \
    extern "C" __global__ void name(const T* x, const T* y, T* result) { \
        result[threadIdx.x] = function(x[threadIdx.x], y[threadIdx.x]);  \
    }

UNARY(exp_f32, float, expf)
UNARY(exp2_f32, float, exp2f)
UNARY(ln_f32, float, logf)
UNARY(log2_f32, float, log2f)
UNARY(sin_f32, float, sinf)
UNARY(cos_f32, float, cosf)
UNARY(tanh_f32, float, tanhf)
UNARY(erf_f32, float, erff)
BINARY(powf_f32, float, powf)
UNARY(rsqrt_f32, float, rsqrtf)
BINARY(atan2_f32, float, atan2f)
UNARY(atan_f32, float, atanf)
UNARY(acos_f32, float, acosf)
UNARY(asin_f32, float, asinf)
BINARY(hypot_f32, float, hypotf)
UNARY(ln_1p_f32, float, log1pf)
UNARY(exp_m1_f32, float, expm1f)
UNARY(log10_f32, float, log10f)
UNARY(tan_f32, float, tanf)
UNARY(cbrt_f32, float, cbrtf)

UNARY(exp_f64, double, exp)
UNARY(exp2_f64, double, exp2)
UNARY(ln_f64, double, log)
UNARY(log2_f64, double, log2)
UNARY(sin_f64, double, sin)
UNARY(cos_f64, double, cos)
UNARY(erf_f64, double, erf)
UNARY(tanh_f64, double, tanh)
BINARY(powf_f64, double, pow)
BINARY(atan2_f64, double, atan2)

extern "C" __global__ void sin_cos_f64(const double* x, double* sine, double* cosine) {
    sincos(x[threadIdx.x], &sine[threadIdx.x], &cosine[threadIdx.x]);
}

extern "C" __global__ void box_muller_f64(const double* u, const double* v, double* result) {
    result[threadIdx.x] = sqrt(-2.0 * log(u[threadIdx.x])) * cos(6.283185307179586 * v[threadIdx.x]);
}
