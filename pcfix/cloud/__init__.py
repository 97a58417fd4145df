"""The point cloud type, its fields and its coordinate system. Nothing here knows a file format."""

from pcfix.cloud.batches import Batch, one_or_batch
from pcfix.cloud.cloud import Cloud, Source, finite_sample, points_from
from pcfix.cloud.foreign import CloudLike, as_cloud

__all__ = ["Batch", "Cloud", "CloudLike", "Source", "as_cloud", "finite_sample", "one_or_batch", "points_from"]
