"""The point cloud type, its fields and its coordinate system. Nothing here knows a file format."""

from pcfix.cloud.cloud import Cloud, Source, finite_sample, points_from

__all__ = ["Cloud", "Source", "finite_sample", "points_from"]
