"""Evaluating files and folders. One bad file does not stop the others."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from pcfix.atomic import atomic_write
from pcfix.cloud import Cloud
from pcfix.errors import FileError
from pcfix.evaluation.measure import Evaluation, Truth
from pcfix.evaluation.outputs import Outputs
from pcfix.evaluation.pairing import Case, Pairing
from pcfix.evaluation.prepared import UnmeasurableError
from pcfix.evaluation.report.data import csv_report, json_report
from pcfix.evaluation.report.page import html_report
from pcfix.evaluation.report.previews import Previews
from pcfix.evaluation.report.summary import Measured, Summary
from pcfix.formats import read, write

Tell = Callable[[str, str], None]  # a level (error, warning or note) and a line


class Run:
    def __init__(
        self, places: dict[str, Path], pairing: Pairing, outputs: Outputs, samples: int | None, tell: Tell
    ) -> None:
        self.summary = Summary(places, pairing)
        self.outputs, self.samples, self.tell = outputs, samples, tell
        self._previews = Previews(len(pairing.cases))
        self._reads: dict[Path, Future[Cloud]] = {}
        self._truths: dict[tuple[Path | None, ...], Truth] = {}

    def measure(self, case: Case) -> None:
        try:
            clouds = self._read(case)
            found = self._evaluate(case, clouds)
            self.summary.measured.append(file := Measured.of(case, found))
            for note in file.notes():
                self.tell("note", f"{case.paths['result']}: {note}")
            self._draw(case, clouds, found)
            self._write_distances(case, clouds["result"], found)
        except FileError as error:
            self._fail(error)
        except MemoryError:
            self._fail(FileError(case.paths["result"], "not enough memory to measure it"))

    def write_reports(self) -> None:
        for path in dict.fromkeys(self.outputs.reports):
            report = {".json": json_report, ".csv": csv_report}.get(path.suffix.lower())
            text = report(self.summary) if report else html_report(self.summary, self._previews, self.outputs.up)
            try:
                with atomic_write(path) as stream:
                    stream.write(text.encode())
            except FileError as error:
                self._fail(error)

    def _read(self, case: Case) -> dict[str, Cloud]:
        """A file that the last case used too, such as one mesh for a whole folder, is not read again."""
        self._reads = {path: future for path, future in self._reads.items() if path in case.paths.values()}
        with ThreadPoolExecutor(len(case.paths)) as pool:
            self._reads |= {path: pool.submit(read, path) for path in set(case.paths.values()) - set(self._reads)}
        return {role: self._reads[path].result() for role, path in case.paths.items()}

    def _evaluate(self, case: Case, clouds: dict[str, Cloud]) -> Evaluation:
        key = case.paths.get("mesh"), case.paths.get("reference")
        if key not in self._truths:
            self._truths = {key: Truth(clouds.get("mesh"), clouds.get("reference"), self.samples)}
        try:
            return self._truths[key].measure(
                clouds["result"],
                clouds.get("input"),
                lambda warning: self.tell("warning", f"{case.paths['result']}: {warning}"),
            )
        except UnmeasurableError as error:
            raise FileError(case.paths[error.role], error.cause) from error

    def _draw(self, case: Case, clouds: dict[str, Cloud], found: Evaluation) -> None:
        picture = self.outputs.picture_of(case)
        if not (picture or self.outputs.needs_views):
            return
        shown = [("Result", clouds["result"], found)]
        if found.before:
            shown = [("Before", clouds["input"], found.before), ("After", clouds["result"], found)]
        points = {title: found.frame.to_metric(cloud.points) for title, cloud, _ in shown}
        distances = {title: stage.distances for title, _, stage in shown}
        if self.outputs.needs_views:
            self._previews.add(case.name, points, distances)
        if picture:
            from pcfix.evaluation.picture import render  # Pillow loads only for a picture

            legend = f"distance to the {self.summary.direction.removeprefix('to_')} ({found.unit or 'file units'})"
            render(picture, points, distances=distances, legend=legend, up=self.outputs.up)

    def _write_distances(self, case: Case, result: Cloud, found: Evaluation) -> None:
        if path := self.outputs.distances_of(case):
            notes = ["the result's own distance field is replaced"] if "distance" in result.fields else []
            for note in notes + write(path, result.with_fields(distance=found.distances)):
                self.tell("note", f"{path}: {note}")

    def _fail(self, error: FileError) -> None:
        if str(error) not in map(str, self.summary.failed):  # a shared mesh fails for every result
            self.summary.failed.append(FileError(error.path, error.cause))  # without the clouds in its traceback
            self.tell("error", str(error))
