"""Connected components of a graph in which every node has the same number of links."""

import numpy as np

from pcfix.jit import jit


def connected_components(rows: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """Numbers each node's component from 0. Node i is joined to `rows[i, j]` where `linked[i, j]`; both are (N, k)."""
    return np.unique(_roots(rows, linked), return_inverse=True)[1]


@jit()
def _roots(rows: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """Union-find, because importing SciPy's graphs takes as long as completing several clouds."""
    parents = np.arange(len(rows))
    for i in range(len(rows)):
        for slot in range(rows.shape[1]):
            a, b = i, rows[i, slot] if linked[i, slot] else i
            while parents[a] != parents[b]:
                if parents[a] < parents[b]:
                    a, b = b, a
                above, parents[a] = parents[a], parents[b]
                a = above
    for i in range(len(rows)):  # a parent never comes after its child
        parents[i] = parents[parents[i]]
    return parents
