"""The completion networks."""
