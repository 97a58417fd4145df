"""The name and the units of a coordinate system, from its well-known text."""

import re

from pcfix.cloud.crs import Crs

METRES = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}  # by EPSG code


def crs_from_wkt(text: str) -> Crs | None:
    """Reads WKT 1, ESRI's WKT and WKT 2 only as far as the name and the units."""
    name = re.match(r'\s*\w+\s*\[\s*"([^"]*)"', text)
    if name is None:
        return None
    parts = re.split(r"VERT_?CR?S\s*\[", text, maxsplit=1)
    horizontal, vertical = parts[0], "".join(parts[1:])
    is_projected = re.search(r"PROJCR?S\s*\[", horizontal)
    in_degrees = not is_projected and re.search(r"GEOGCR?S\s*\[|CS\s*\[\s*ellipsoidal", horizontal) is not None
    across = 1.0 if in_degrees else last_unit(horizontal) if is_projected else None
    return Crs(name[1], in_degrees, height_unit(across, last_unit(vertical)), text.split("\0")[0].strip())


def last_unit(wkt: str) -> float | None:
    """In metres. It goes by the name, because writers get the factor beside it wrong."""
    name = "".join(re.findall(r'UNIT\s*\[\s*"([^"]*)"', wkt)[-1:]).lower()
    if re.search(r"foot|feet|ft", name):
        return METRES[9003 if "us" in name else 9002]
    return 1.0 if name in ("m", "metre", "meter", "metres", "meters") else None


def height_unit(across: float | None, up: float | None) -> float:
    return up / across if across and up and abs(up / across - 1) > 1e-4 else 1.0
