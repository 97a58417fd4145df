"""Training: one loop, and a recipe for each architecture. `pcfix.training.loop.train` is the way in."""
