"""The kernels in Triton. They are checked against their plain twins before first use."""

OPTIONS = {"enable_fp_fusion": True}  # for every launch: Triton 3.9 warns if it is left out, and 3.10 turns it off
