"""Completion as a batch job."""

from collections.abc import Callable, Sequence

from pcfix.batch.job import Product
from pcfix.cloud import Cloud
from pcfix.completion import Completed, Completer
from pcfix.errors import PcfixError
from pcfix.kernels.devices import describe
from pcfix.kernels.threads import thread_count

POINTS_IN_SCAN = 16_384  # a guess, for gathering enough files to fill the device


class CompleteJob:
    def __init__(self, completer: Completer, mesh: bool = False) -> None:
        """With `mesh`, the products are closed meshes instead of points."""
        self.completer, self.mesh, self.device = completer, mesh, describe(completer.device)
        self.group_points = completer.batch_clouds * thread_count() * POINTS_IN_SCAN

    def __call__(self, clouds: Sequence[Cloud], advance: Callable[[float], None]) -> list[Product | PcfixError]:
        results = self.completer.complete_all(clouds, advance)
        return [self._product(result) if isinstance(result, Completed) else result for result in results]

    def _product(self, result: Completed) -> Product:
        facts = result.summary()
        if facts["added_faces"] and (source := result.input.source) and source.extras:
            return Product(result.to_cloud(), facts, [f"adding faces leaves out {', '.join(source.extras)}"])
        if self.mesh:
            mesh = result.to_mesh()
            return Product(mesh, facts | {"faces": len(mesh.polygons or ())})
        needless = facts["already_complete"] and not facts["added"]
        notes = ["the shape is already complete and dense, so nothing was added"] if needless else []
        return Product(result.to_cloud(), facts, notes)
