"""The denoisers, and the surface model that tells them where to work."""
