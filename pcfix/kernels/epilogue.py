"""What a linear layer does with its product before storing it. Plain integers, so that numba kernels can take them."""

SET, RELU, GELU, ADD = range(4)
