"""Completion as a batch job."""

from collections.abc import Callable, Sequence

from pcfix import __version__
from pcfix.batch.holes import fill_block
from pcfix.batch.job import Product
from pcfix.cloud import Cloud
from pcfix.completion import Completed, Completer
from pcfix.errors import PcfixError
from pcfix.kernels.devices import describe
from pcfix.kernels.threads import thread_count
from pcfix.streaming.job import BlockResult

POINTS_IN_SCAN = 16_384  # a guess, for gathering enough files to fill the device


class CompleteJob:
    leaves_cores_free = False  # holes are closed on the CPU

    def __init__(self, completer: Completer, mesh: bool = False) -> None:
        """With `mesh`, the products are closed meshes instead of points."""
        self.completer, self.mesh, self.device = completer, mesh, describe(completer.device)
        self.group_points = completer.batch_clouds * thread_count() * POINTS_IN_SCAN

    def __call__(self, clouds: Sequence[Cloud], advance: Callable[[float], None]) -> list[Product | PcfixError]:
        results = self.completer.complete_all(clouds, advance)
        return [self._product(result) if isinstance(result, Completed) else result for result in results]

    @property
    def fingerprint(self) -> str:
        """Changes with anything that changes a streamed file's results. Only holes are closed in one."""
        return f"{__version__} {self.completer.options}"

    def process_block(self, block: Cloud, advance: Callable[[float], None]) -> BlockResult:
        result = fill_block(block, self.completer.options)
        advance(1)
        return result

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
