"""The recipe of the surface-or-not model, and the generated scenes that it learns from."""
