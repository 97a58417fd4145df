"""The loss plot, drawn with Pillow so that training needs no plotting library."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

PANEL, HEIGHT = 900, 640
LEFT, RIGHT, TOP, BOTTOM = 120, 40, 70, 80
INK, GRID = "#222222", "#e2e2e2"


def draw_losses(rows: list[dict[str, float]], figure: str) -> Image.Image:
    """The training loss and the validation figure, side by side, against the step."""
    image = Image.new("RGB", (2 * PANEL, HEIGHT), "white")
    panels = ("loss", "training loss", "#1f6fb2"), ("validation", f"held-out {figure}", "#c8501e")
    for place, (column, title, colour) in enumerate(panels):
        points = [(row["step"], row[column]) for row in rows if math.isfinite(row.get(column, math.nan))]
        if points:
            image.paste(_panel(np.array(points), max(rows[-1]["step"], 1), title, colour), (place * PANEL, 0))
    return image


def _panel(points: np.ndarray, last_step: float, title: str, colour: str) -> Image.Image:
    image = Image.new("RGB", (PANEL, HEIGHT), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(22)
    steps, values = _ticks(0, max(last_step, 5)), _ticks(points[:, 1].min(), points[:, 1].max())

    def place(step: float, value: float) -> tuple[float, float]:
        x = np.interp(step, steps[[0, -1]], (LEFT, PANEL - RIGHT))
        return float(x), float(np.interp(value, values[[0, -1]], (HEIGHT - BOTTOM, TOP)))

    for value in values:
        pen.line([place(0, value), place(steps[-1], value)], GRID)
        pen.text((LEFT - 12, place(0, value)[1]), f"{value:.5g}", INK, font, anchor="rm")
    for step in steps:
        pen.text((place(step, 0)[0], HEIGHT - BOTTOM + 12), f"{step:,.0f}", INK, font, anchor="mt")
    pen.text((LEFT, TOP / 2), title, INK, font, anchor="lm")
    pen.text(((LEFT + PANEL - RIGHT) / 2, HEIGHT - 20), "step", INK, font, anchor="mm")
    line = [place(*point) for point in points]
    pen.line(line, colour, 3, joint="curve")
    for x, y in line if len(line) < 40 else ():
        pen.ellipse((x - 5, y - 5, x + 5, y + 5), colour)
    return image


def _ticks(low: float, high: float) -> np.ndarray:
    """About five round numbers that span the range."""
    rough = max(high - low, 1e-3 * abs(high), 1e-12) / 5
    gap = next(gap for gap in 10.0 ** math.floor(math.log10(rough)) * np.array([1, 2, 5, 10, 20]) if gap >= rough)
    first = math.floor(low / gap)
    return np.arange(first, max(math.ceil(high / gap), first + 1) + 1) * gap
