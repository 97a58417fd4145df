"""Holes: openings that their surroundings can close, without a network."""
