// Kernels for the instructions that plain C does not reach: DPP, dot products and matrix instructions.

#define VECTOR(type, n) typedef type type##_##n __attribute__((ext_vector_type(n)))
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
VECTOR(float, 2); VECTOR(float, 4); VECTOR(float, 16); VECTOR(float, 32);
VECTOR(int, 4); VECTOR(int, 8); VECTOR(int, 16); VECTOR(double, 4);
VECTOR(half, 2); VECTOR(half, 4); VECTOR(half, 8); VECTOR(short, 4);

#define LANE __builtin_amdgcn_workitem_id_x()

#define SHIFTED(x, control) as_int(__builtin_amdgcn_update_dpp(0, as_int(x), control, 15, 15, true))
kernel void scan(global int *data) {
    int x = data[LANE];
    x += SHIFTED(x, 0x111);
    x += SHIFTED(x, 0x112);
    x += SHIFTED(x, 0x114);
    x += SHIFTED(x, 0x118);
    x = max(x, SHIFTED(x, 0x142));
    x ^= SHIFTED(x, 0x143);
    data[LANE] = x + __builtin_amdgcn_readlane(x, 63) + __builtin_amdgcn_ds_bpermute(4 * x, x);
}

// A loop that accumulates, a result that is scaled at once, and one that is the next factor.
#define PRODUCT(name, Sum, Factor) \
    kernel void loop_##name(global Sum *out, global const Factor *in, int count) { \
        Sum sum = out[LANE]; \
        for (int k = 0; k < count; k++) \
            sum = __builtin_amdgcn_mfma_##name(in[128 * k + LANE], in[128 * k + 64 + LANE], sum, 0, 0, 0); \
        out[LANE] = sum; \
    } \
    kernel void chain_##name(global Sum *out, global const Factor *in) { \
        Factor a = in[LANE], b = in[64 + LANE]; \
        Sum sum = __builtin_amdgcn_mfma_##name(a + b, b, out[LANE], 0, 0, 0); \
        sum = __builtin_amdgcn_mfma_##name(a, b, sum * 3, 0, 0, 0); \
        out[LANE] = __builtin_amdgcn_mfma_##name(*(Factor *)&sum, b, sum, 0, 0, 0); \
    }

#if defined __gfx908__ || defined __gfx90a__ || defined __gfx942__ || defined __gfx950__
PRODUCT(f32_4x4x1f32, float_4, float)
PRODUCT(f32_16x16x4f32, float_4, float)
PRODUCT(f32_32x32x2f32, float_16, float)
PRODUCT(f32_32x32x1f32, float_32, float)
PRODUCT(f32_4x4x4f16, float_4, half_4)
PRODUCT(f32_16x16x16f16, float_4, half_4)
PRODUCT(f32_32x32x8f16, float_16, half_4)
PRODUCT(i32_16x16x4i8, int_16, int)

kernel void dots(global float *out, global const half_2 *in, global int *bytes) {
    float sum = __builtin_amdgcn_fdot2(in[LANE], in[64 + LANE], out[LANE], false);
    out[LANE] = 2 * __builtin_amdgcn_fdot2(in[128 + LANE], in[192 + LANE], sum, false);
    bytes[LANE] = __builtin_amdgcn_udot4(bytes[LANE], bytes[64 + LANE], 7, false);
}
#endif

#if defined __gfx90a__ || defined __gfx942__ || defined __gfx950__
PRODUCT(f64_4x4x4f64, double, double)
PRODUCT(f64_16x16x4f64, double_4, double)
PRODUCT(f32_32x32x8bf16_1k, float_16, short_4)
#endif

#if defined __gfx942__ || defined __gfx950__
PRODUCT(i32_16x16x32_i8, int_4, long)
PRODUCT(f32_32x32x16_fp8_bf8, float_16, long)

kernel void sparse(global float_4 *out, global const half_4 *a, global const half_8 *b, int places) {
    out[LANE] = 2 * __builtin_amdgcn_smfmac_f32_16x16x32_f16(a[LANE], b[LANE], out[LANE], places, 0, 0);
}

kernel void narrow(global int *out, global const float_2 *in) {
    int packed = __builtin_amdgcn_cvt_pk_fp8_f32(in[LANE].x, in[LANE].y, 0, false);
    out[LANE] = 1 + __builtin_amdgcn_cvt_pk_fp8_f32(in[64 + LANE].x, in[64 + LANE].y, packed, true);
}
#endif

#ifdef __gfx950__
PRODUCT(f32_16x16x32_f16, float_4, half_8)
PRODUCT(i32_32x32x32_i8, int_16, int_4)

kernel void scaled(global float_4 *out, global const int_8 *in, global const int *scales) {
    float_4 sum = __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(
        in[LANE], in[64 + LANE], out[LANE], 0, 2, 1, scales[LANE], 2, scales[64 + LANE]);
    out[LANE] = 2 * __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(in[LANE], in[64 + LANE], 3 * sum, 4, 4, 0, 0, 0, 0);
}

kernel void swap(global uint *data) {
    uint2 pair = __builtin_amdgcn_permlane32_swap(data[LANE] + 1, data[64 + LANE] * 3, false, false);
    data[LANE] = pair.x - pair.y;
}
#endif
