"""One cloud on its way through denoising: from its rows to the points that the networks see, and back."""

import math
from dataclasses import replace

import numpy as np

from pcfix.cloud import Cloud
from pcfix.denoising.evidence import foliage_share
from pcfix.denoising.guards import shortened
from pcfix.denoising.passes import Survey
from pcfix.denoising.result import Denoised, Status
from pcfix.denoising.stacks import merge_stacks
from pcfix.geometry.cells import Cells
from pcfix.geometry.distinct import distinct, measured

FEWEST_POINTS = 200  # below about this the model does more harm than good
ROOM_TO_ROUND = 0.01  # of the longest move: the limit must still hold in the written file


class Work:
    """`survey` holds the distinct measured points, with stacked repeats merged. It is None for too small a cloud."""

    def __init__(self, cloud: Cloud) -> None:
        self.cloud, self.frame = cloud, cloud.metric_frame()
        self.rows = np.flatnonzero(measured(cloud.points))
        self.measured = self.frame.to_metric(cloud.points[self.rows])
        first, self.seen_as = distinct(self.measured)
        self.survey: Survey | None = None
        if len(first) < FEWEST_POINTS:
            return
        points, self.scatter, self.fitted = self.measured[first], np.zeros(1), np.zeros(len(first), bool)
        self.cells = Cells(points)
        if (stacks := merge_stacks(points, self.cells.points_tree)) and len(stacks.centres) >= FEWEST_POINTS:
            first = first[np.unique(stacks.of_point, return_index=True)[1]]
            points, self.seen_as, self.scatter = stacks.centres, stacks.of_point[self.seen_as], stacks.scatter()
            self.cells, self.fitted = Cells(points), np.asarray(stacks.fitted)
        self.survey = Survey(points, cells=self.cells)
        self.marked = foliage_share(cloud, self.rows[first], points)

    def unchanged(self) -> Denoised:
        count = len(self.cloud)
        status = np.full(count, Status.NOT_MEASURED, np.uint8)
        status[self.rows] = Status.TOO_FEW
        noise, move = np.full(count, np.nan, np.float32), np.zeros(count, np.float32)
        return Denoised(self.cloud.points.copy(), noise, move, status, self.cloud)

    def result(self, moves: np.ndarray, status: np.ndarray, max_move: float | None) -> Denoised:
        """`moves` and `status` are those of the survey's points."""
        assert self.survey is not None
        result, status = self.unchanged(), status[self.seen_as]
        is_moved = status <= Status.LIMITED
        rows, seen_as, start = self.rows[is_moved], self.seen_as[is_moved], self.measured[is_moved]
        move = self.survey.points[seen_as] - start + moves[seen_as]
        result.status[self.rows] = status
        if max_move is not None:
            move, is_long = shortened(move, max_move * (1 - ROOM_TO_ROUND))
            result = replace(result, input=replace(self.cloud, tolerance=max_move * ROOM_TO_ROUND or math.inf))
            result.status[rows[is_long]] = Status.LIMITED
        result.points[rows] += self.frame.from_metric(start + move) - self.frame.from_metric(start)
        result.move[rows] = np.sqrt(np.einsum("ij,ij->i", move, move))
        result.noise[rows] = np.hypot(self.survey.found["noise"], self.scatter)[seen_as]
        return result
