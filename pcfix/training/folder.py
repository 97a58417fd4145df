"""A run's folder: settings, the best model, the last checkpoint, the log and its plot."""

import csv
import io
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from pcfix.atomic import atomic_write
from pcfix.errors import FileError
from pcfix.training.optimiser import Optimiser
from pcfix.training.plot import plot_losses

FORMAT_VERSION = 1


@dataclass
class State:
    """How far a run has come."""

    step: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0  # of the first process
    best: float | None = None  # the lowest validation figure
    best_step: int = 0
    log: list[dict[str, float]] = field(default_factory=list)


class RunFolder:
    """The files of one training run."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings, self.log, self.plot = path / "settings.toml", path / "log.csv", path / "loss.png"
        self.model, self.checkpoint = path / "model.safetensors", path / "checkpoint.safetensors"

    def save_checkpoint(self, network: nn.Module, optimiser: Optimiser, state: State) -> None:
        """Writes all that `--resume` needs, whole or not at all."""
        tensors = {f"network.{name}": value for name, value in network.state_dict().items()} | optimiser.state()
        tensors = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
        metadata = {"checkpoint_version": str(FORMAT_VERSION), "state": json.dumps(asdict(state))}
        with atomic_write(self.checkpoint) as stream:
            stream.write(safetensors.torch.save(tensors, metadata))

    def load_checkpoint(self, network: nn.Module, optimiser: Optimiser) -> State:
        """Restores `network` and `optimiser` in place, and returns how far the run had come."""
        try:
            with safe_open(self.checkpoint, "pt") as stored:
                metadata, names = stored.metadata() or {}, stored.keys()
                # Copies, because Windows cannot replace a file that is still mapped.
                tensors: dict[str, Tensor] = {name: stored.get_tensor(name).clone() for name in names}
            if (version := metadata["checkpoint_version"]) != str(FORMAT_VERSION):
                raise FileError(self.checkpoint, f"a checkpoint of format {version} needs a newer pcfix")
            network.load_state_dict({name: tensors[f"network.{name}"] for name in network.state_dict()})
            optimiser.restore(tensors)
            return State(**json.loads(metadata["state"]))
        except (OSError, SafetensorError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise FileError(self.checkpoint, "damaged, or not a checkpoint of this run") from error

    def write_log(self, rows: list[dict[str, float]], metric: str) -> None:
        """Writes the log as CSV, and its plot. `metric` names what the validation column holds."""
        columns = [name for name in dict.fromkeys(name for row in rows for name in row) if name != "validation"]
        text = io.StringIO()
        table = csv.DictWriter(text, [*columns, "validation"], lineterminator="\n")
        table.writeheader()
        table.writerows({name: v if name == "step" else f"{v:.6g}" for name, v in row.items()} for row in rows)
        with atomic_write(self.log) as stream:
            stream.write(text.getvalue().encode())
        with atomic_write(self.plot) as stream:
            plot_losses(stream, rows, metric)
