"""Field aliases: what each format and tool calls a field, and how fields pass from one format to another."""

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


def meaning_of(name: str) -> str:
    plain = re.sub(r"^scalar_|[\W_]", "", name.lower())
    return ALIASES.get(plain, plain)


def find_field(names: Iterable[str], meaning: str) -> str | None:
    matches = [name for name in names if meaning_of(name) == meaning_of(meaning)]
    return meaning if meaning in matches else next(iter(matches), None)


def unnamed(index: int) -> str:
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


def portable_fields(fields: Mapping[str, np.ndarray], colour_bits: int | None, lost: list[str]) -> Fields:
    """The fields in their order, with colours, normals and intensity under their common names."""
    has_colours = find_field(fields, "red") is not None
    spread: Fields = {}
    for name, values in fields.items():
        spread |= spread_out(name, values, has_colours)
    names: dict[str | None, str] = {}
    for group in (COLOURS, (*COLOURS, "alpha"), NORMALS, ("intensity",)):
        found = [find_field(spread, meaning) for meaning in group]
        if all(name and is_scalar(spread[name]) for name in found):
            names |= dict(zip(found, group, strict=True))
    portable = {names.get(name, name): values for name, values in spread.items()}
    if colour_bits and "red" in names.values():
        portable |= colours_in(colour_bits, {name: portable[name] for name in COLOURS}, lost)
        if "alpha" in names.values():
            portable |= colours_in(colour_bits, {"alpha": portable["alpha"]}, [])
    return portable


def spread_out(name: str, values: np.ndarray, has_colours: bool) -> Fields:
    """One field a channel for PCL's packed colours and for (N, 3) colours and normals."""
    meaning = meaning_of(name)
    if meaning in ("normal", "normals") and values.shape[1:] == (3,):
        return dict(zip(NORMALS, values.T, strict=True))
    if has_colours or meaning not in ("rgb", "rgba", "color", "colors", "colour", "colours"):
        return {name: values}
    if values.shape[1:] in ((3,), (4,)):
        return dict(zip((*COLOURS, "alpha"), values.T, strict=False))
    if meaning not in ("rgb", "rgba") or not is_scalar(values) or values.itemsize != 4:
        return {name: values}
    shifts = {"red": 16, "green": 8, "blue": 0, "alpha": 24}
    channels = {channel: (values.view(np.uint32) >> shift).astype(np.uint8) for channel, shift in shifts.items()}
    if meaning == "rgb" or not channels["alpha"].any():
        del channels["alpha"]
    return channels


def colours_in(bits: int, channels: Fields, lost: list[str]) -> Fields:
    """The range is told from the values, because many LAS files keep 8-bit colours in their 16 bits."""
    stack = np.nan_to_num(np.stack(list(channels.values())))
    top = stack.max(initial=0)
    full = 1 if stack.dtype.kind == "f" and top < 1.5 else 255 if top <= 255 else 65535
    if full == 65535 and bits == 8:
        deep = stack.clip(0, 65535).astype(np.uint16)
        stack = deep >> 8
        if ((deep & 255 != 0) & (deep & 255 != stack)).any():
            lost.append("colour depth beyond 8 bits")
    elif full != 2**bits - 1 or stack.dtype.kind == "f":
        stack = np.rint(stack.clip(0, full) * ((2**bits - 1) / full))
    return dict(zip(channels, stack.astype(f"u{bits // 8}"), strict=True))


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
