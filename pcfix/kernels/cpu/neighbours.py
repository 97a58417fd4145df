"""`plain.neighbours.search` with a k-d tree for each cloud."""

import numpy as np
import torch
from torch import Tensor

from pcfix.geometry.kdtree import KDTree
from pcfix.kernels.packed import Packed


def search(queries: Packed, among: Packed, k: int) -> Tensor:
    """(Q, k) int32, nearest first; columns beyond a small cloud's size hold nothing of use."""
    asked, points = queries.points.numpy(), among.points.numpy()
    index = np.zeros((len(asked), k), np.int32)
    for rows, cloud in zip(queries.spans(), among.spans(), strict=True):
        count = min(k, cloud.stop - cloud.start)
        np.add(KDTree(points[cloud]).query(asked[rows], count)[1], cloud.start, out=index[rows, :count])
    return torch.from_numpy(index)
