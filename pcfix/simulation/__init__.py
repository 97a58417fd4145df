"""Shapes, scenes, scanners and noise, with the truth for every point: for training, tests and benchmarks."""
