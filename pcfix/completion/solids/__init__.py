"""Solids: a closed mesh and outward normals for a completed object."""
