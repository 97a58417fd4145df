"""Tiles, spacing, mesh sampling and distances, on NumPy arrays. Nothing here imports torch."""
