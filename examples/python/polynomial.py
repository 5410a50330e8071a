"""Generates a GFX9 kernel that evaluates a polynomial, runs it in the emulator, and checks it against NumPy."""

import gpuas
import numpy as np

coefficients = [0.5, -1.25, 3.0, 0.75]
horner = "\n".join(f"v_madak_f32 v2, v2, v1, {coefficient}" for coefficient in coefficients[1:])
source = f"""
.amdgcn_target "amdgcn-amd-amdhsa--gfx900"
.hazards auto
.kernel polynomial
    .param values, ptr
    .workgroup_size 64
    s_load_dwordx2 s[4:5], s[0:1], values
    v_lshl_add_u32 v0, s2, 6, v0
    v_lshlrev_b32 v0, 2, v0
    global_load_dword v1, v0, s[4:5]
    v_mov_b32 v2, {coefficients[0]}
    {horner}
    global_store_dword v0, v2, s[4:5]
    s_endpgm
.endkernel
"""
x = np.linspace(-2, 2, 256, dtype=np.float32)
y = x.copy()
gpuas.assemble(source).run("polynomial", grid=len(y), threadgroup=64, args=[y])
np.testing.assert_allclose(y, np.polyval(coefficients, x), atol=1e-5)
print(f"all {len(y)} values agree with NumPy")
