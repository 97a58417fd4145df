"""The operations that the networks are built from, on tensors.

Each module here picks an implementation for its input's device: `plain/` is plain torch and runs anywhere, `cpu/` is
numba and `cuda/` is Triton. Every fast kernel is tested against its plain twin.
"""
