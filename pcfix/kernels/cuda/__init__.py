"""The kernels in Triton. They are checked against their plain twins before first use."""
