"""The error histogram, as SVG."""

from collections.abc import Callable
from itertools import cycle

import numpy as np

from pcfix.evaluation.report.previews import BINS, Preview
from pcfix.evaluation.view.colours import WITHIN

LEFT, TOP, BIN_WIDTH, HEIGHT = 46, 26, 9, 190
BOTTOM = TOP + HEIGHT
GAP = 4  # bins left empty before those that hold the rest
INPUT, METHODS = "#111827", ("#0072b2", "#d55e00", "#cc79a7", "#009e73", "#e69f00", "#56b4e9")


def histogram_html(preview: Preview, axis: str, escape: Callable[[object], str]) -> str:
    """One result as bars in the colours of the 3D view. The input, and methods that are compared, are outlines."""
    scale, first = preview.scale, 0 if preview.scale.signed else 1
    start = LEFT + scale.signed * (GAP + 1) * BIN_WIDTH
    lefts = start + BIN_WIDTH * np.array([-GAP - 1, *range(BINS), BINS + GAP])
    peak = max(shares.max() for shares in preview.shares.values())
    step = next(step for step in (0.005, 0.01, 0.02, 0.05, 0.1, 0.2) if peak <= 5 * step)
    ticks, end = np.arange(np.ceil(peak / step) + 1) * step, lefts[-1] + 2 * BIN_WIDTH
    heights = {title: shares * HEIGHT / ticks[-1] for title, shares in preview.shares.items()}
    parts = []
    if scale.tolerance:
        low, high = (
            start + scale.shares(np.array([-scale.tolerance * scale.signed, scale.tolerance])) * BINS * BIN_WIDTH
        )
        parts.append(f'<path fill="rgb{WITHIN}" opacity=".16" d="M{low:.1f} {TOP}H{high:.1f}V{BOTTOM}H{low:.1f}"/>')
    for tick, y in zip(ticks, BOTTOM - ticks * HEIGHT / ticks[-1], strict=True):
        parts.append(f'<path class="grid" d="M{LEFT} {y:.1f}H{end}"/>')
        parts.append(f'<text x="{LEFT - 6}" y="{y + 4:.1f}" text-anchor="end">{tick * 100:g}%</text>')
    if len(preview.files) == 1:
        colours = scale.colours(scale.low + (np.arange(-1, BINS + 1) + 0.5) / BINS * (scale.limit - scale.low)).tolist()
        for x, height, colour in list(zip(lefts, heights.popitem()[1], map(tuple, colours), strict=True))[first:]:
            parts.append(
                f'<path class="bar" fill="rgb{colour}" d="M{x} {BOTTOM}v{-height:.1f}h{BIN_WIDTH - 1}V{BOTTOM}"/>'
            )
    key, method_colours = "", cycle(METHODS)
    for title, column in heights.items():
        stroke = INPUT if preview.files[0].row.before and not key else next(method_colours)
        parts.append(f'<path class="outline" stroke="{stroke}" d="{_outline(lefts[first:], column[first:])}"/>')
        key += f'<span><i style="background:{stroke}"></i>{escape(title)}</span>'
    values = np.linspace(scale.low, scale.limit, 5)
    labels = [
        (start + BINS * BIN_WIDTH * share, scale.label(value))
        for share, value in zip(np.linspace(0, 1, 5), values, strict=True)
    ]
    for x, label in [(lefts[0] + BIN_WIDTH / 2, "less"), *labels, (lefts[-1] + BIN_WIDTH / 2, "more")][first:]:
        parts.append(f'<text x="{x:g}" y="{BOTTOM + 17}" text-anchor="middle">{label}</text>')
    parts.append(
        f'<text x="{start + BINS * BIN_WIDTH / 2}" y="{BOTTOM + 36}" text-anchor="middle">{escape(axis)}</text>'
    )
    parts.append('<text x="4" y="14">share of points</text>')
    box = f"0 0 {end + 12} {BOTTOM + 42}"
    return (
        f'<svg role="img" aria-label="Error histogram" viewBox="{box}">{"".join(parts)}</svg><p class="key">{key}</p>'
    )


def _outline(lefts: np.ndarray, heights: np.ndarray) -> str:
    """A staircase over the bins, which comes down to the axis at each gap between them."""
    path, reached = "", None
    for x, height in zip(lefts, heights, strict=True):
        if x != reached:
            path += f"V{BOTTOM}" * bool(path) + f"M{x} {BOTTOM}"
        path, reached = path + f"V{BOTTOM - height:.1f}h{BIN_WIDTH}", x + BIN_WIDTH
    return f"{path}V{BOTTOM}"
