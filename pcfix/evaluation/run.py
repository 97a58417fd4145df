"""Evaluating files and folders. One bad file does not stop the others."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from pcfix.atomic import atomic_write
from pcfix.cloud import Cloud
from pcfix.errors import FileError
from pcfix.evaluation.measure import ErrorMap, Evaluation, Truth
from pcfix.evaluation.outputs import Outputs
from pcfix.evaluation.pairing import Case
from pcfix.evaluation.prepared import UnmeasurableError
from pcfix.evaluation.report.data import csv_report, json_report
from pcfix.evaluation.report.page import html_report
from pcfix.evaluation.report.previews import Previews
from pcfix.evaluation.report.summary import Measured, Summary
from pcfix.evaluation.view.colours import ColourScale
from pcfix.formats import read, write

Tell = Callable[[str, str], None]  # a level (error, warning or note) and a line


class Run:
    """Measures files a group at a time, collects what it finds in `summary`, and writes `outputs`.

    `make_truth` turns a mesh and a reference, either of which may be None, into a Truth. `columns` is as for `read`.
    """

    def __init__(
        self, summary: Summary, outputs: Outputs, make_truth: Callable[..., Truth], columns: str | None, tell: Tell
    ) -> None:
        self.summary, self.outputs, self.make_truth, self.columns, self.tell = (
            summary,
            outputs,
            make_truth,
            columns,
            tell,
        )
        self._previews = Previews(len(summary.pairing.groups()))
        self._reads: dict[Path, Future[Cloud]] = {}
        self._truths: dict[tuple[Path | None, ...], Truth] = {}

    def measure(self, group: list[Case]) -> None:
        """Measures the cases of one of `Pairing.groups`, and draws them side by side."""
        files: list[Measured] = []
        maps: dict[str, ErrorMap] = {}
        for case in group:
            with self._surviving(case):
                clouds = self._read(case)
                found = self._evaluate(case, clouds)
                files.append(file := Measured.of(case, found))
                self.summary.measured.append(file)
                for note in file.notes():
                    self.tell("note", f"{case.paths['result']}: {note}")
                if found.before and not maps:
                    maps["Before"] = found.before.error_map
                maps[case.method or ("After" if found.before else "Result")] = found.error_map
                self._write_distances(case, clouds["result"], found)
        if files:
            with self._surviving(group[0]):
                self._draw(files, maps)

    def write_reports(self) -> None:
        """Writes each report, also if every file failed."""
        for path in dict.fromkeys(self.outputs.reports):
            report = {".json": json_report, ".csv": csv_report}.get(path.suffix.lower())
            text = report(self.summary) if report else html_report(self.summary, self._previews, self.outputs.up)
            try:
                with atomic_write(path) as stream:
                    stream.write(text.encode())
            except FileError as error:
                self._fail(error)

    @contextmanager
    def _surviving(self, case: Case) -> Iterator[None]:
        try:
            yield
        except FileError as error:
            self._fail(error)
        except MemoryError:
            self._fail(FileError(case.paths["result"], "not enough memory to measure it"))

    def _read(self, case: Case) -> dict[str, Cloud]:
        """A file that the last case used too, such as one mesh for a whole folder, is not read again."""
        self._reads = {path: future for path, future in self._reads.items() if path in case.paths.values()}
        new = [path for path in dict.fromkeys(case.paths.values()) if path not in self._reads]
        with ThreadPoolExecutor(len(case.paths)) as pool:
            self._reads |= {path: pool.submit(read, path, columns=self.columns) for path in new}
        for path in new:
            source = None if self._reads[path].exception() else self._reads[path].result().source
            for note in source.notes if source else ():
                self.tell("note", f"{path}: {note}")
        return {role: self._reads[path].result() for role, path in case.paths.items()}

    def _evaluate(self, case: Case, clouds: dict[str, Cloud]) -> Evaluation:
        key = case.paths.get("mesh"), case.paths.get("reference")
        if key not in self._truths:
            self._truths = {key: self.make_truth(clouds.get("mesh"), clouds.get("reference"))}
        try:
            return self._truths[key].measure(
                clouds["result"],
                clouds.get("input"),
                lambda warning: self.tell("warning", f"{case.paths['result']}: {warning}"),
            )
        except UnmeasurableError as error:
            raise FileError(case.paths[error.role], error.cause) from error

    def _draw(self, files: list[Measured], maps: dict[str, ErrorMap]) -> None:
        picture, summary = self.outputs.picture_of([file.case for file in files]), self.summary
        if not (picture or self.outputs.needs_views):
            return
        errors = {title: error_map.errors for title, error_map in maps.items()}
        scale = ColourScale.fitted(errors.values(), summary.is_signed, summary.tolerance)
        if self.outputs.needs_views:
            self._previews.add(files, maps, scale)
        if picture:
            from pcfix.evaluation.view.raster import draw  # Pillow loads only for a picture

            points = {title: error_map.points for title, error_map in maps.items()}
            draw(picture, points, errors, scale, f"{summary.quantity} ({files[0].unit_name})", up=self.outputs.up)

    def _write_distances(self, case: Case, result: Cloud, found: Evaluation) -> None:
        if not (path := self.outputs.distances_of(case)):
            return
        given = {
            "distance": found.distances,
            "deviation": found.deviations,
            "surface_distance": found.surface_distances,
        }
        fields = {name: values for name, values in given.items() if values is not None}
        notes = [f"the result's own {name} field is replaced" for name in fields if name in result.fields]
        for note in notes + write(path, _aligned(result, found).with_fields(**fields)):
            self.tell("note", f"{path}: {note}")

    def _fail(self, error: FileError) -> None:
        if str(error) not in map(str, self.summary.failed):  # a shared mesh fails for every result
            self.summary.failed.append(FileError(error.path, error.cause))  # without the clouds in its traceback
            self.tell("error", str(error))


def _aligned(result: Cloud, found: Evaluation) -> Cloud:
    """The result where it was measured. Rows that are no measurement stay, so that they are still known as such."""
    if not found.alignment:
        return result
    points, rows, frame = result.points.copy(), ~np.isnan(found.distances), found.frame
    points[rows] = frame.from_metric(found.alignment.apply(frame.to_metric(points[rows])))
    if (normals := result.normals) is not None:
        result = result.with_normals(normals @ found.alignment.matrix[:3, :3].T)
    # Rounding must be small beside the distances, however far the cloud has come.
    finest = max(float(np.median(found.distances[rows])), 1e-4 * found.alignment.reach)
    return replace(result.with_points(points), correction=finest or None)
