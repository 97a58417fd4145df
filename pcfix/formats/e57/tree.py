"""An E57 file's element tree as plain Python values, so that all of it can be written back. Only this uses pye57."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pcfix.cloud.fields import Fields
from pcfix.errors import MissingExtraError
from pcfix.formats.streams import FormatError

POINTS_PER_CALL = 1 << 18
Structure = dict[str, Any]  # of Structure, Vector, CompressedVector, Number, str, and bytes for a blob


@dataclass(frozen=True)
class Number:
    """An Integer, ScaledInteger or Float element, or the type of a table's column."""

    kind: str  # "integer", "scaled", "single" or "double"
    raw: float = 0  # for a ScaledInteger, this and the limits are in steps
    limits: tuple[float, float] | None = None
    scale: float = 1
    offset: float = 0

    @property
    def value(self) -> float:
        return self.raw * self.scale + self.offset

    @property
    def dtype(self) -> np.dtype:
        if self.kind == "integer":
            low, high = (np.min_scalar_type(int(limit)) for limit in self.limits or (-(2**63), 2**63 - 1))
            return np.promote_types(low, high)
        return np.dtype(np.float32 if self.kind == "single" else np.float64)

    def holding(self, values: np.ndarray) -> "Number":
        """With its limits widened to take in the values."""
        if self.limits is None or not len(values := values[np.isfinite(values)]):
            return self
        ends = (np.array([values.min(), values.max()], np.float64) - self.offset) / self.scale
        ends = np.floor(ends + 0.5) if self.kind in ("integer", "scaled") else ends
        return replace(self, limits=(min(self.limits[0], ends.min()), max(self.limits[1], ends.max())))


@dataclass(frozen=True)
class Vector:
    children: list[Any]


@dataclass(frozen=True)
class CompressedVector:
    """A table of records. Its numeric columns go by their paths in the prototype."""

    types: dict[str, Number]
    columns: Fields
    unread: tuple[str, ...] = ()  # columns of text

    def __len__(self) -> int:
        return max(map(len, self.columns.values()), default=0)


@dataclass(frozen=True)
class Document:
    root: Structure
    extensions: dict[str, str] = field(default_factory=dict)  # the URI of each prefix


def library(purpose: str) -> Any:
    try:
        from pye57 import libe57
    except ImportError as error:
        raise FormatError(str(MissingExtraError(purpose, "pye57"))) from error
    return libe57


def load(path: Path) -> Document:
    e57 = library("reading E57")
    try:
        image = e57.ImageFile(str(path), "r")
        try:
            prefixes = {image.extensionsPrefix(i): image.extensionsUri(i) for i in range(image.extensionsCount())}
            return Document(
                _loaded(e57, image, image.root()), {prefix: uri for prefix, uri in prefixes.items() if prefix}
            )
        finally:
            image.close()
    except (e57.E57Exception, UnicodeError) as error:
        raise FormatError(f"damaged E57 file: {str(error).strip().splitlines()[0]}") from error


def _children(node: Any) -> Iterator[Any]:
    return (node[index] for index in range(node.childCount()))


def _loaded(e57: Any, image: Any, node: Any) -> Any:
    match node:
        case e57.StructureNode():
            return {child.elementName(): _loaded(e57, image, child) for child in _children(node)}
        case e57.VectorNode():
            return Vector([_loaded(e57, image, child) for child in _children(node)])
        case e57.CompressedVectorNode():
            return _loaded_table(e57, image, node)
        case e57.IntegerNode():
            return Number("integer", node.value(), (node.minimum(), node.maximum()))
        case e57.ScaledIntegerNode():
            return Number("scaled", node.rawValue(), (node.minimum(), node.maximum()), node.scale(), node.offset())
        case e57.FloatNode():
            kind = "single" if node.precision() == e57.E57_SINGLE else "double"
            return Number(kind, node.value(), (node.minimum(), node.maximum()))
        case e57.BlobNode():
            if node.byteCount() > Path(image.fileName()).stat().st_size:
                raise FormatError("damaged E57 file: an image is larger than the file")
            node.read(blob := np.empty(node.byteCount(), np.uint8), 0, len(blob))
            return blob.tobytes()
    return node.value()


def _leaves(structure: Structure, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, child in structure.items():
        yield from _leaves(child, f"{prefix}{name}/") if isinstance(child, dict) else [(prefix + name, child)]


def _buffers(e57: Any, image: Any, names: list[str], rows: int) -> tuple[np.ndarray, Any]:
    """Everything passes through float64, because pye57's own reader rounds some columns to float32."""
    block, buffers = np.empty((len(names), max(min(rows, POINTS_PER_CALL), 1))), e57.VectorSourceDestBuffer()
    for name, row in zip(names, block, strict=True):
        buffers.append(e57.SourceDestBuffer(image, name, row, len(row), True, True))
    return block, buffers


def _loaded_table(e57: Any, image: Any, node: Any) -> CompressedVector:
    leaves = dict(_leaves(_loaded(e57, image, e57.StructureNode(node.prototype()))))
    types = {name: leaf for name, leaf in leaves.items() if isinstance(leaf, Number)}
    pieces = {name: [np.empty(0, number.dtype)] for name, number in types.items()}
    if node.childCount() and types:
        block, buffers = _buffers(e57, image, list(types), node.childCount())
        reader = node.reader(buffers)
        while count := reader.read():
            for piece, row in zip(pieces.values(), block, strict=True):
                piece.append(row[:count].astype(piece[0].dtype))
        reader.close()
    columns = {name: np.concatenate(pieces.pop(name)) for name in types}
    return CompressedVector(types, columns, tuple(name for name in leaves if name not in types))


def save(path: Path, document: Document) -> None:
    e57 = library("writing E57")
    try:
        image = e57.ImageFile(str(path), "w")
        try:
            for prefix, uri in {"": e57.E57_V1_0_URI, **document.extensions}.items():
                image.extensionsAdd(prefix, uri)
            for name, child in document.root.items():
                _attach(e57, image, image.root(), name, child)
        except BaseException:
            image.cancel()
            raise
        image.close()
    except e57.E57Exception as error:
        raise FormatError(str(error).strip().splitlines()[0]) from error


def _attach(e57: Any, image: Any, parent: Any, name: str | None, value: Any) -> None:
    """A node must hang in the tree before its data can be written. Children of a vector have no name."""
    match value:
        case dict():
            node = e57.StructureNode(image)
        case Vector():  # one that insists on equal children cannot be filled after they are attached
            node = e57.VectorNode(image, True)
        case CompressedVector():
            prototype = e57.StructureNode(image)
            for path, number in value.types.items():
                *groups, leaf = path.split("/")
                group = prototype
                for part in groups:
                    if not group.isDefined(part):
                        group.set(part, e57.StructureNode(image))
                    group = group[part]
                group.set(leaf, _number_node(e57, image, number.holding(value.columns[path])))
            node = e57.CompressedVectorNode(image, prototype, e57.VectorNode(image, True))
        case Number():
            node = _number_node(e57, image, value)
        case bytes():
            node = e57.BlobNode(image, len(value))
        case _:
            node = e57.StringNode(image, value)
    if name is None:
        parent.append(node)
    else:
        parent.set(name, node)
    match value:
        case dict():
            for own_name, child in value.items():
                _attach(e57, image, node, own_name, child)
        case Vector():
            for child in value.children:
                _attach(e57, image, node, None, child)
        case CompressedVector():
            block, buffers = _buffers(e57, image, list(value.types), len(value))
            writer = node.writer(buffers)
            try:
                for start in range(0, len(value), block.shape[1]):
                    count = min(block.shape[1], len(value) - start)
                    for row, column in zip(block, value.types, strict=True):
                        row[:count] = value.columns[column][start : start + count]
                    writer.write(count)
            finally:
                writer.close()
        case bytes() if value:
            node.write(np.frombuffer(value, np.uint8).copy(), 0, len(value))


def _number_node(e57: Any, image: Any, number: Number) -> Any:
    if number.kind in ("single", "double"):
        precision, largest = (
            (e57.E57_SINGLE, e57.E57_FLOAT_MAX) if number.kind == "single" else (e57.E57_DOUBLE, e57.E57_DOUBLE_MAX)
        )
        low, high = np.clip(number.limits or (-largest, largest), -largest, largest)
        return e57.FloatNode(image, float(np.clip(number.raw, low, high)), precision, float(low), float(high))
    low, high = (int(limit) for limit in number.limits or (e57.E57_INT64_MIN, e57.E57_INT64_MAX))
    raw = min(max(int(number.raw), low), high)
    if number.kind == "integer":
        return e57.IntegerNode(image, raw, low, high)
    return e57.ScaledIntegerNode(image, raw, low, high, float(number.scale), float(number.offset))
