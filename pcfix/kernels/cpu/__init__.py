"""The kernels in numba. Those that import `simd` rest on numba's internals, and are checked before first use."""
