"""The networks, their weights files and the registry of named models."""
