"""`plain.neighbours.search` with a k-d tree for each cloud."""

import numpy as np
import torch
from torch import Tensor

from pcfix.geometry.kdtree import KDTree
from pcfix.kernels.packed import Packed


class Forest:
    """The clouds' trees, and the row at which each cloud starts."""

    def __init__(self, among: Packed) -> None:
        points = among.points.numpy()
        self.trees, self.starts = [KDTree(points[rows]) for rows in among.spans()], among.offsets[:-1]


def search(queries: Packed, forest: Forest, k: int) -> Tensor:
    """(Q, k) int32, nearest first; columns beyond a small cloud's size hold nothing of use."""
    asked = queries.points.numpy()
    index = np.zeros((len(asked), k), np.int32)
    for rows, tree, start in zip(queries.spans(), forest.trees, forest.starts, strict=True):
        count = min(k, len(tree.order))
        np.add(tree.query(asked[rows], count)[1], start, out=index[rows, :count])
    return torch.from_numpy(index)
