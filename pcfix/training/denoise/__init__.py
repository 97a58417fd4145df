"""Recipes for the denoisers, and their data."""
