"""Recipes for the completers, and their data."""
