"""The surface of a mesh or of a cloud, and how far points are from it."""

from pcfix.evaluation.surfaces.cloud import CloudSurface
from pcfix.evaluation.surfaces.mesh import MeshSurface

AnySurface = CloudSurface | MeshSurface

__all__ = ["AnySurface", "CloudSurface", "MeshSurface"]
