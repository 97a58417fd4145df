"""What a message says of an error from torch, Triton or numba."""


def cause_of(error: BaseException) -> str:
    """One line for a message. Triton's compiler puts a place and an excerpt first, and wraps a callee's error."""
    while hasattr(error, "error_message") and error.__cause__:
        error = error.__cause__
    text = getattr(error, "error_message", None) or str(error)
    return text.strip().partition("\n")[0] or type(error).__name__
