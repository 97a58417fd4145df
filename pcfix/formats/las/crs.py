"""The name and the units of a LAS file's coordinate system, from its WKT or its GeoTIFF keys."""

import numpy as np

from pcfix.cloud.crs import Crs
from pcfix.cloud.wkt import METRES, crs_from_wkt, height_unit
from pcfix.formats.las.header import LasHeader
from pcfix.formats.text.encoding import decode, readable

WKT, GEO_KEYS = ("LASF_Projection", 2112), ("LASF_Projection", 34735)
MODEL, GEOGRAPHIC, PROJECTED, LINEAR_UNIT, VERTICAL_UNIT = 1024, 2048, 3072, 3076, 4099
USER_DEFINED = 32767


def crs_of(header: LasHeader) -> Crs | None:
    wkt, keys = crs_from_wkt(readable(decode(header.find(WKT) or b""))), from_geo_keys(header.find(GEO_KEYS) or b"")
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
