"""A run's loss plot."""

from typing import BinaryIO


def plot_losses(stream: BinaryIO, rows: list[dict[str, float]], metric: str) -> None:
    """Writes a PNG of the training loss and the held-out `metric` against the step. `rows` are the run's log."""
    from matplotlib.figure import Figure  # slow to import, and only the main process draws

    figure = Figure(figsize=(12, 4.2))
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.12, top=0.92)
    titles = {"loss": "training loss", "validation": f"held-out {metric}"}
    for axes, (column, title) in zip(figure.subplots(1, 2, sharex=True), titles.items(), strict=True):
        logged = [row for row in rows if column in row]
        axes.plot([row["step"] for row in logged], [row[column] for row in logged], ".-")
        axes.set(title=title, xlabel="step")
        axes.grid(alpha=0.3)
    figure.savefig(stream, format="png")
