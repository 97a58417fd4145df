"""The kernels in plain torch: the reference for the fast ones, and the fallback on any device."""
