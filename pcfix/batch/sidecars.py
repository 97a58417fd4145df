"""Files that lie beside scans and have a table's extension, but hold no points. A folder run leaves them alone."""

import io
import re
from pathlib import Path

import numpy as np

from pcfix.folders import is_special
from pcfix.formats.coherence import are_unit_vectors
from pcfix.formats.columns import named_axes, plain_name
from pcfix.formats.streams import FormatError

GENERIC_TABLES = (".txt", ".csv", ".tsv", ".asc")  # the others are made for points
# Positions of cameras are numbers like those of points, so only the name tells.
NAMES = re.compile(
    r"(?i)(.*[\W_])?(poses|traj|trajectory|odometry|calib(ration)?|(in|ex)trinsics?|cameras)|pose|images"
)
DOCUMENTS = re.compile(r"(?i)read.?me|licen[cs]e|copying|notice|notes|changelog|citation|authors|metadata|sums$")
FEWEST_WORDS = 30  # in a document of any other name; a failed export or download leaves a shorter message
ORIENTATIONS = ({"roll", "pitch"}, {"omega", "phi", "kappa"}, {"qx", "qy", "qz"})  # names of columns
HEAD_BYTES, MATRIX_TOLERANCE = 1 << 16, 2e-3


def sidecar_kind(path: Path) -> str | None:
    """What the file is, if it is no cloud. One that cannot be read is left for the reader to refuse."""
    if is_special(path):
        return "not a regular file"
    if path.suffix.lower() not in GENERIC_TABLES:
        return None
    from pcfix.formats.text.cells import cells_of, is_comment, shape_of, value_of
    from pcfix.formats.text.layout import ESRI_GRID
    from pcfix.formats.text.lines import Text
    from pcfix.formats.text.sample import Sample

    try:
        with path.open("rb") as stream:
            lines = Sample.of(io.BytesIO(Text.of(stream.read(HEAD_BYTES)).data)).head[:100]
    except (OSError, FormatError):
        return None
    if ESRI_GRID.match("\n".join(lines[:5])):
        return "an ESRI grid"
    if NAMES.fullmatch(path.stem):
        return "named like poses or a calibration"
    shapes = [(line, shape) for line in lines if not is_comment(line) and (shape := shape_of(line))]
    if _is_document(path, [line for line in lines if line.strip() and not is_comment(line)], len(shapes)):
        return "a document"
    if not shapes:
        return None
    separator, width = shapes[-1][1] if len(shapes) < 3 else shapes[-2][1]
    rows = np.array(
        [[value_of(cell)[0] for cell in cells_of(line, separator)] for line, shape in shapes if shape[1] == width]
    )
    headers = [cells_of(line.lstrip("#/% "), separator) for line in lines[: lines.index(shapes[0][0])]]
    if width <= 12 and any(angles <= set(map(plain_name, names)) for names in headers for angles in ORIENTATIONS):
        return "a list of poses"  # wider tables are points that carry their scanner's attitude
    return _kind_of_numbers(rows[:, np.isfinite(rows).any(axis=0)], any(map(named_axes, headers)), path.stem.lower())


def _is_document(path: Path, lines: list[str], rows: int) -> bool:
    """A damaged scan is not: it is empty, binary, an error page, or names its axes, and then has to fail."""
    if DOCUMENTS.search(path.stem):
        return 2 * rows <= len(lines)
    text = "\n".join(lines)
    if rows or path.suffix.lower() != ".txt" or re.search(r"\A\s*[<{]|[\0-\x08]", text):
        return False
    words = [word for word in text.split() if word.strip(".,:;()").isalpha()]
    has_axes = any(named_axes(re.split(r"[\s,;|]+", line.strip())) for line in lines[:1] + lines[-1:])
    return len(words) >= max(FEWEST_WORDS, len(text.split()) / 2) and not has_axes


def _kind_of_numbers(rows: np.ndarray, names_axes: bool, stem: str) -> str | None:
    count, width = rows.shape
    if any(_are_rotations(matrices[:, :3, :3]) for matrices in _as_matrices(rows)):
        return "a list of poses"
    if count == width and (rows[-1] == np.eye(width)[-1]).all() and not rows[1:, 0].any():
        return "a camera matrix"
    if width >= 7 and count > 1 and any(_are_quaternions(rows[:, start : start + 4]) for start in (width - 4, 0, 1)):
        return "a list of poses"
    if names_axes or width != 3:
        return None
    if are_unit_vectors(rows, MATRIX_TOLERANCE) and (count > 10 or "normal" in stem):
        return "a list of normals"
    return (
        "a list of colours"
        if re.search("colou?r|rgb", stem) and 0 <= rows.min() <= rows.max() <= 255 and (rows % 1 == 0).all()
        else None
    )


def _as_matrices(rows: np.ndarray) -> list[np.ndarray]:
    """The table as matrices of 3 x 3, 3 x 4 or 4 x 4: one after the other, or one a row after up to two numbers."""
    count, width = rows.shape
    stacked = [
        rows[: count // height * height].reshape(-1, height, width)
        for height in (3, 4)
        if width <= 4 and count >= height and width >= 3
    ]
    flat = [
        rows[:, -high * wide :].reshape(count, high, wide)
        for high, wide in ((3, 3), (3, 4), (4, 4))
        if 0 <= width - high * wide <= 2
    ]
    return stacked + flat


def _are_rotations(matrices: np.ndarray) -> bool:
    return bool((np.abs(matrices @ matrices.transpose(0, 2, 1) - np.eye(3)) < MATRIX_TOLERANCE).all())


def _are_quaternions(columns: np.ndarray) -> bool:
    """Normals beside a curvature near 0, or beside a constant, have unit length too."""
    parts = (columns[:, :3], columns[:, 1:]) if columns[:, :2].any() else ()  # else they turn about z alone
    return are_unit_vectors(columns, MATRIX_TOLERANCE) and not any(are_unit_vectors(part) for part in parts)
