"""What the networks need beside matrix products, on tensors: plain torch, with numba and Triton beside it."""
