"""Field aliases: what each format and tool calls a field, and how fields pass from one format to another."""

import functools
import re
from collections.abc import Iterable, Mapping

import numpy as np

AXES = ("x", "y", "z")
COLOURS = ("red", "green", "blue")
NORMALS = ("nx", "ny", "nz")
ABOVE_SURFACE = "above_surface"  # which outliers LAS classes as high noise; never written as a field
ALIASES = {
    **{
        spelling: colour
        for colour in (*COLOURS, "alpha")
        for spelling in (colour[0], f"{colour[0]}f", f"diffuse{colour}", f"color{colour}", f"colour{colour}")
    },
    **{spelling: f"n{axis}" for axis in AXES for spelling in (f"normal{axis}", f"nornormal{axis}", f"{axis}normal")},
    "class": "classification",
    "numreturns": "numberofreturns",
    "edgeofflight": "edgeofflightline",
}

Fields = dict[str, np.ndarray]


@functools.lru_cache(4096)
def meaning_of(name: str) -> str:
    """What all aliases of a field have in common: "scalar_Red", "r" and "diffuse_red" all give "red"."""
    plain = re.sub(r"^scalar_|[\W_]", "", name.lower())
    return ALIASES.get(plain, plain)


def find_field(names: Iterable[str], meaning: str) -> str | None:
    """Which of `names` is an alias of `meaning`, or None."""
    matches = [name for name in names if meaning_of(name) == meaning_of(meaning)]
    return meaning if meaning in matches else next(iter(matches), None)


def unnamed(index: int) -> str:
    """The field name of a table's column that has none. `index` counts from 0."""
    return f"column_{index + 1}"


def unique_name(name: str, taken: Iterable[str]) -> str:
    taken, candidate, number = set(taken), name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def take(fields: Fields, names: tuple[str, ...]) -> Fields:
    """Removes and returns the fields `names`, if each is there as one number a point; otherwise none of them."""
    if all(name in fields and is_scalar(fields[name]) for name in names):
        return {name: fields.pop(name) for name in names}
    return {}


def is_scalar(values: np.ndarray) -> bool:
    return values.ndim == 1 and values.dtype.kind in "biuf"


def portable_fields(
    fields: Mapping[str, np.ndarray],
    colour_bits: int | None,
    lost: list[str],
    span: Mapping[str, np.ndarray] | None = None,
) -> Fields:
    """The fields in their order, with colours, normals and intensity under their common names.

    Args:
        fields: under the names that their file gave them.
        colour_bits: 8 or 16 to bring colours into that range, or None to leave them as they are.
        lost: what could not be kept is appended to it.
        span: where `fields` are a chunk's, values that span the whole file's, so that all chunks are treated alike.
    """
    spread, whole = _channels(fields, span or fields), _channels(span, span) if span else None
    names: dict[str | None, str] = {}
    for group in (COLOURS, (*COLOURS, "alpha"), NORMALS, ("intensity",)):
        found = [find_field(spread, meaning) for meaning in group]
        if all(name and is_scalar(spread[name]) for name in found):
            names |= dict(zip(found, group, strict=True))
    portable = {names.get(name, name): values for name, values in spread.items()}
    for group in (COLOURS, ("alpha",)):
        if colour_bits and (own := [name for name in spread if names.get(name) in group]):
            full = _full_colour([(whole or spread)[name] for name in own])
            told = lost if group is COLOURS else []
            portable |= {names[name]: _colour_in(colour_bits, spread[name], full, told) for name in own}
    return portable


def is_packed_colour(name: str, values: np.ndarray) -> bool:
    """PCL keeps all channels in the four bytes of one number."""
    return meaning_of(name) in ("rgb", "rgba") and is_scalar(values) and values.itemsize == 4


def _channels(fields: Mapping[str, np.ndarray], span: Mapping[str, np.ndarray]) -> Fields:
    """One field a channel for packed colours and for (N, 3) colours and normals."""
    has_colours, spread = find_field(fields, "red") is not None, Fields()
    for name, values in fields.items():
        meaning = meaning_of(name)
        is_colour = not has_colours and meaning in ("rgb", "rgba", "color", "colors", "colour", "colours")
        if meaning in ("normal", "normals") and values.shape[1:] == (3,):
            spread |= dict(zip(NORMALS, values.T, strict=True))
        elif is_colour and values.shape[1:] in ((3,), (4,)):
            spread |= dict(zip((*COLOURS, "alpha"), values.T, strict=False))
        elif is_colour and is_packed_colour(name, values):
            shifts = {"red": 16, "green": 8, "blue": 0}
            shifts |= {"alpha": 24} if meaning == "rgba" and (span[name].view(np.uint32) >> 24).any() else {}
            spread |= {channel: (values.view(np.uint32) >> shift).astype(np.uint8) for channel, shift in shifts.items()}
        else:
            spread[name] = values
    return spread


def _full_colour(channels: list[np.ndarray]) -> int:
    """The value of white. It is told from the values, because many LAS files keep 8-bit colours in their 16 bits."""
    top = max(np.nan_to_num(channel).max(initial=0) for channel in channels)
    return 1 if top < 1.5 and any(channel.dtype.kind == "f" for channel in channels) else 255 if top <= 255 else 65535


def _colour_in(bits: int, channel: np.ndarray, full: int, lost: list[str]) -> np.ndarray:
    dtype, white = np.dtype(f"u{bits // 8}"), 2**bits - 1
    if channel.dtype.kind != "u" or channel.itemsize > 2:
        channel = np.nan_to_num(channel.astype(np.float64)).clip(0, full)
        channel = np.rint(channel * (white if full == 1 else 1)).astype(np.uint16)
    if full in (1, white):
        return channel.astype(dtype, copy=False)
    if bits == 16:
        return channel.astype(dtype) * 257
    high, low = (channel >> 8).astype(dtype), channel.astype(dtype)
    if ((low != 0) & (low != high)).any():
        lost.append("colour depth beyond 8 bits")
    return high


def scalar_columns(fields: Mapping[str, np.ndarray], taken: Iterable[str], lost: list[str] | None) -> Fields:
    """One column a value, under a name that is one word and not `taken`. Text goes to `lost`, if there is one."""
    columns: Fields = {}
    taken = list(taken)
    for name, values in fields.items():
        if values.dtype.kind not in "biuf" and lost is not None:
            lost.append(name)
            continue
        if values.dtype.kind == "b" or values.dtype == np.float16:
            values = values.astype(np.uint8 if values.dtype.kind == "b" else np.float32)
        word = re.sub(r"\s+", "_", name) or "field"
        for index, column in enumerate(values.reshape(len(values), np.prod(values.shape[1:], dtype=int)).T):
            columns[unique_name(f"{word}_{index}" if values.ndim > 1 else word, [*taken, *columns])] = column
    return columns


def holds(dtype: np.dtype | type, values: np.ndarray) -> bool:
    """Whether every value survives being stored as `dtype`."""
    return np.can_cast(values.dtype, dtype) or np.array_equal(values.astype(dtype), values, equal_nan=True)


def is_whole_within(values: np.ndarray, low: float, high: float) -> bool:
    """Whether all values are whole numbers from `low` to `high`."""
    if len(values) and not low <= values.min() <= values.max() <= high:
        return False
    return values.dtype.kind != "f" or bool((np.rint(values) == values).all())
