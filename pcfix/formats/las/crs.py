"""The name and the units of a LAS file's coordinate system, from its WKT or its GeoTIFF keys."""

import re

import numpy as np

from pcfix.cloud.crs import Crs
from pcfix.formats.las.header import Header
from pcfix.formats.text.encoding import decode, readable

WKT, GEO_KEYS = ("LASF_Projection", 2112), ("LASF_Projection", 34735)
MODEL, GEOGRAPHIC, PROJECTED, LINEAR_UNIT, VERTICAL_UNIT = 1024, 2048, 3072, 3076, 4099
METRES = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}  # by EPSG code
USER_DEFINED = 32767


def crs_of(header: Header) -> Crs | None:
    wkt, keys = from_wkt(decode(header.find(WKT) or b"")), from_geo_keys(header.find(GEO_KEYS) or b"")
    return (wkt or keys) if header.fields()["global_encoding"] & 16 else (keys or wkt)


def from_geo_keys(data: bytes) -> Crs | None:
    entries = np.frombuffer(data, "<u2", len(data) // 8 * 4).reshape(-1, 4)[1:].tolist()
    keys = {key: value for key, location, _, value in entries if location == 0 and value}
    if not keys.keys() & {MODEL, GEOGRAPHIC, PROJECTED}:
        return None
    in_degrees = PROJECTED not in keys and keys.get(MODEL, 2) == 2
    code = keys.get(PROJECTED, keys.get(GEOGRAPHIC, USER_DEFINED) if keys.get(MODEL) != 1 else USER_DEFINED)
    name = "user-defined" if code == USER_DEFINED else f"EPSG:{code}" + " (geocentric)" * (keys.get(MODEL) == 3)
    across, up = METRES.get(keys.get(LINEAR_UNIT, 0)), METRES.get(keys.get(VERTICAL_UNIT, 0))
    return Crs(name, in_degrees, height_unit(1.0 if in_degrees else across, up))


def from_wkt(text: str) -> Crs | None:
    """Reads WKT 1, ESRI's WKT and WKT 2 only as far as the name and the units."""
    name = re.match(r'\s*\w+\s*\[\s*"([^"]*)"', text)
    if name is None:
        return None
    parts = re.split(r"VERT_?CR?S\s*\[", text, maxsplit=1)
    horizontal, vertical = parts[0], "".join(parts[1:])
    is_projected = re.search(r"PROJCR?S\s*\[", horizontal)
    in_degrees = not is_projected and re.search(r"GEOGCR?S\s*\[|CS\s*\[\s*ellipsoidal", horizontal) is not None
    across = 1.0 if in_degrees else last_unit(horizontal) if is_projected else None
    return Crs(readable(name[1]), in_degrees, height_unit(across, last_unit(vertical)), text.split("\0")[0].strip())


def last_unit(wkt: str) -> float | None:
    """In metres. It goes by the name, because writers get the factor beside it wrong."""
    name = "".join(re.findall(r'UNIT\s*\[\s*"([^"]*)"', wkt)[-1:]).lower()
    if re.search(r"foot|feet|ft", name):
        return METRES[9003 if "us" in name else 9002]
    return 1.0 if name in ("m", "metre", "meter", "metres", "meters") else None


def height_unit(across: float | None, up: float | None) -> float:
    return up / across if across and up and abs(up / across - 1) > 1e-4 else 1.0
