"""The error histogram, as SVG."""

import numpy as np

from pcfix.evaluation.report.previews import BINS, Histogram

LEFT, TOP, BIN_WIDTH, HEIGHT = 46, 26, 9, 190
GAP = 4  # bins left empty before the one that holds the rest


def histogram_svg(histogram: Histogram, unit: str) -> str:
    """The result in the colours of the 3D view, and the input as an outline."""
    *earlier, result = histogram.shares.values()
    peak = max(shares.max() for shares in histogram.shares.values())
    step = next(step for step in (0.005, 0.01, 0.02, 0.05, 0.1, 0.2) if peak <= 5 * step)
    ticks = np.arange(np.ceil(peak / step) + 1) * step
    scale, bottom, right = HEIGHT / ticks[-1], TOP + HEIGHT, LEFT + BINS * BIN_WIDTH
    starts = LEFT + BIN_WIDTH * np.append(np.arange(BINS), BINS + GAP)
    end = starts[-1] + 2 * BIN_WIDTH
    parts = []
    for tick in ticks:
        y = bottom - tick * scale
        parts.append(f'<path class="grid" d="M{LEFT} {y:.1f}H{end}"/>')
        parts.append(f'<text x="{LEFT - 6}" y="{y + 4:.1f}" text-anchor="end">{tick * 100:g}%</text>')
    bars = "".join(
        f"M{x} {bottom}v{-share * scale:.1f}h{BIN_WIDTH - 1}V{bottom}" for x, share in zip(starts, result, strict=True)
    )
    parts.append(f'<path fill="url(#ramp)" d="{bars}"/>')
    for shares in earlier:
        steps = [f"V{bottom - share * scale:.1f}h{BIN_WIDTH}" for share in shares]
        outline = f"M{LEFT} {bottom}{''.join(steps[:-1])}V{bottom}M{starts[-1]} {bottom}{steps[-1]}V{bottom}"
        parts.append(
            f'<path class="earlier" d="{outline}M{end - 170} 10h18"/><text x="{end - 146}" y="14">before</text>'
        )
        parts.append(f'<path fill="#2554eb" d="M{end - 80} 5h18v10h-18"/><text x="{end - 56}" y="14">after</text>')
    labels = [(LEFT + (right - LEFT) * share, f"{histogram.limit * share:.4g}") for share in np.linspace(0, 1, 5)]
    for x, label in [*labels, (starts[-1] + BIN_WIDTH, "more")]:
        parts.append(f'<text x="{x:g}" y="{bottom + 17}" text-anchor="middle">{label}</text>')
    parts.append(f'<text x="{(LEFT + right) / 2}" y="{bottom + 36}" text-anchor="middle">distance, in {unit}</text>')
    parts.append('<text x="4" y="14">share of points</text>')
    return f'<svg role="img" aria-label="Error histogram" viewBox="0 0 {end + 12} {bottom + 42}">{"".join(parts)}</svg>'


def ramp_svg(colours: np.ndarray) -> str:
    """The gradient that every histogram of a page fills its bars with."""
    offsets = np.linspace(0, 1, len(colours))
    stops = "".join(
        f'<stop offset="{offset:g}" stop-color="rgb({red},{green},{blue})"/>'
        for offset, (red, green, blue) in zip(offsets, colours, strict=True)
    )
    span = f'gradientUnits="userSpaceOnUse" x1="{LEFT}" x2="{LEFT + BINS * BIN_WIDTH}"'
    return (
        f'<svg class="definitions" aria-hidden="true"><linearGradient id="ramp" {span}>{stops}</linearGradient></svg>'
    )
