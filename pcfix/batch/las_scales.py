"""One LAS scale for the tiles of a run. Each is written as finely as its own correction needs, and evened out after."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from pcfix.batch.plan import Task
from pcfix.errors import FileError

EXTENSIONS = (".las", ".laz")


def tile_sets(tasks: Sequence[Task]) -> list[list[Task]]:
    """The LAS outputs, grouped by their inputs' scale. It must be asked before any input is replaced."""
    if len(tasks := [task for task in tasks if task.target.suffix.lower() in EXTENSIONS]) < 2:
        return []
    from pcfix.formats.las.rescale import header_of

    sets = defaultdict(list)
    for task in tasks:
        with suppress(FileError):  # the run will tell
            is_las = task.source.suffix.lower() in EXTENSIONS and task.size()
            sets[tuple(header_of(task.source).fields()["scales"]) if is_las else None].append(task)
    return [tiles for tiles in sets.values() if len(tiles) > 1]


def even_out(written: Sequence[Task], earlier: Sequence[Task]) -> Iterator[tuple[Task, str]]:
    """Gives the `written` tiles the finest scale that any of the set has, and yields a note for each that changes.

    Tiles from an `earlier` run count, but are not touched. No point moves.
    """
    from pcfix.formats.las.crs import crs_of
    from pcfix.formats.las.rescale import can_refine, header_of, refine

    headers = {}
    for task in (*written, *earlier):
        with suppress(FileError):
            headers[task] = header_of(task.target)
    in_degrees = {task: bool((crs := crs_of(header)) and crs.in_degrees) for task, header in headers.items()}
    scales = {
        kind: np.unique([headers[task].fields()["scales"] for task in headers if in_degrees[task] == kind], axis=0)
        for kind in set(in_degrees.values())
    }
    for task in (task for task in written if task in headers):
        own = headers[task].fields()["scales"]
        finest = np.array(
            [
                min((scale for scale in along if can_refine(headers[task], axis, scale)), default=own[axis])
                for axis, along in enumerate(scales[in_degrees[task]].T)
            ]
        )
        if (finest != own).any():
            refine(task.target, finest)
            told = " ".join(dict.fromkeys(f"{scale:g}" for scale in finest))
            yield task, f"the LAS scale is refined to {told}, which the other tiles of this run have"
