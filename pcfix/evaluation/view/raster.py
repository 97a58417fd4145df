"""Clouds drawn to a PNG file, with no display and no graphics card."""

import os
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pcfix.atomic import atomic_write
from pcfix.evaluation.view.colours import BACKGROUND, ColourScale
from pcfix.evaluation.view.scene import bulk, upright
from pcfix.printable import printable

PLAIN, TEXT = (214, 222, 235), (226, 232, 240)
OVERSAMPLING = 2
TITLE_HEIGHT, LEGEND_HEIGHT = 36, 64


def draw(
    path: str | os.PathLike[str],
    clouds: Mapping[str, np.ndarray],
    errors: Mapping[str, np.ndarray],
    scale: ColourScale,
    legend: str,
    size: tuple[int, int] = (640, 560),
    azimuth: float = 30,
    elevation: float = 30,
    up: str = "z",
) -> None:
    """`picture.render` for finite (N, 3) points in one frame. Those with `errors` are coloured by `scale`."""
    width, height = size
    upright_clouds = {title: upright(points, up) for title, points in clouds.items()}
    pixels = _project(upright_clouds, azimuth, elevation, width * OVERSAMPLING, height * OVERSAMPLING)
    image = Image.new("RGB", (width * len(clouds), TITLE_HEIGHT + height + LEGEND_HEIGHT * bool(errors)), BACKGROUND)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(18)
    for column, (title, seen) in enumerate(pixels.items()):
        colours = scale.colours(errors[title]) if title in errors else np.broadcast_to(np.array(PLAIN), seen.shape)
        panel = Image.fromarray(_paint(seen, colours, width * OVERSAMPLING, height * OVERSAMPLING))
        image.paste(panel.reduce(OVERSAMPLING), (column * width, TITLE_HEIGHT))
        pen.text(((column + 0.5) * width, TITLE_HEIGHT * 0.6), printable(title), TEXT, font, anchor="mm")
    if errors:
        _draw_legend(image, printable(legend), scale)
    with atomic_write(path) as stream:
        image.save(stream, "PNG")


def _project(
    clouds: dict[str, np.ndarray], azimuth: float, elevation: float, width: int, height: int
) -> dict[str, np.ndarray]:
    """Column, row and depth in pixels, with the bulk of the points filling the panel."""
    turn, tilt = np.radians([azimuth, elevation])
    right, ahead = np.array([np.cos(turn), np.sin(turn), 0]), np.array([-np.sin(turn), np.cos(turn), 0])
    vertical = np.array([0, 0, 1])
    axes = right, -np.sin(tilt) * ahead - np.cos(tilt) * vertical, np.cos(tilt) * ahead - np.sin(tilt) * vertical
    centre, radius = bulk(clouds.values())
    seen = {title: (points - centre) / radius @ np.array(axes).T for title, points in clouds.items()}
    near = np.concatenate([points[np.linalg.norm(points, axis=1) <= 1.001] for points in seen.values()])
    low, high = (near.min(axis=0), near.max(axis=0)) if len(near) else (np.zeros(3), np.zeros(3))
    scale = 0.92 / max((high[0] - low[0]) / width, (high[1] - low[1]) / height, 0.1 / width)
    return {title: (points - (low + high) / 2) * scale + [width / 2, height / 2, 0] for title, points in seen.items()}


def _paint(seen: np.ndarray, colours: np.ndarray, width: int, height: int) -> np.ndarray:
    """The nearest point of each pixel, grown into a disc and shaded."""
    inside = np.flatnonzero((seen[:, 0] >= 0) & (seen[:, 0] < width) & (seen[:, 1] >= 0) & (seen[:, 1] < height))
    if not len(inside):
        return np.full((height, width, 3), BACKGROUND, np.uint8)
    columns, rows = seen[inside, :2].astype(np.int64).T
    depths = seen[inside, 2]
    # Depth above and row number below, so that one minimum finds both.
    keys = np.clip((depths - np.median(depths)) * 16 + 2**21, 0, 2**22).astype(np.int64) << 40 | inside
    empty = np.iinfo(np.int64).max
    nearest = np.full(height * width, empty)
    np.minimum.at(nearest, rows * width + columns, keys)
    covered = np.count_nonzero(np.bincount(rows // 16 * width + columns // 16)) * 16**2
    reach = int(np.clip(round(1.1 * np.sqrt(covered / len(inside))), 1, 7))
    padded, grown = (
        np.pad(nearest.reshape(height, width), reach, constant_values=empty),
        np.full((height, width), empty),
    )
    for down, across in np.argwhere(np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= reach + 0.3):
        np.minimum(grown, padded[down : down + height, across : across + width], out=grown)
    hit = grown != empty
    pixels = np.full((height, width, 3), BACKGROUND, np.uint8)
    pixels[hit] = colours[grown[hit] & (2**40 - 1)] * _light((grown >> 40) / 16, reach + 1)[hit, None]
    return pixels


def _light(depth: np.ndarray, step: int) -> np.ndarray:
    """Eye-dome lighting: a pixel darkens by how far it lies behind its neighbours, which needs no normals."""
    padded, (height, width) = np.pad(depth, step, mode="edge"), depth.shape
    behind = np.zeros_like(depth)
    for down, across in ((0, step), (2 * step, step), (step, 0), (step, 2 * step)):
        behind += np.clip(depth - padded[down : down + height, across : across + width], 0, None)
    return 0.4 + 0.6 * np.exp(-behind / (4 * step))


def _draw_legend(image: Image.Image, legend: str, scale: ColourScale) -> None:
    length = min(420, image.width * 2 // 3)
    left, top = (image.width - length) // 2, image.height - LEGEND_HEIGHT + 24
    image.paste(
        Image.fromarray(np.tile(scale.colours(np.linspace(scale.low, scale.limit, length)), (12, 1, 1))), (left, top)
    )
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(14)
    band = f"; green is within {scale.tolerance:g}" if scale.tolerance else ""
    pen.text((image.width / 2, top - 6), legend + band, TEXT, font, anchor="ms")
    for share, label in scale.ticks():
        pen.text((left + share * length, top + 16), label, TEXT, font, anchor="mt")
