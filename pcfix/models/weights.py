"""Weights files: safetensors, with a format version and the architecture in the metadata. Nothing is unpickled."""

import functools
import json
import os
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from pcfix.atomic import atomic_write
from pcfix.errors import FileError, UsageError
from pcfix.models.network import ARCHITECTURES, Network, network_class
from pcfix.models.registry import Model, locate

FORMAT_VERSION = 1


def save_network(network: Network, path: str | os.PathLike[str]) -> None:
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "architecture": network.architecture,
        "settings": json.dumps(network.settings),
    }
    tensors = {
        name: (value.half() if value.is_floating_point() else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    with atomic_write(path) as stream:
        stream.write(safetensors.torch.save(tensors, metadata))


def read_network(path: Path) -> Network:
    """A new float32 network on the CPU."""
    try:
        with safe_open(path, "pt") as stored:
            metadata, names = stored.metadata() or {}, stored.keys()
            tensors = {name: stored.get_tensor(name) for name in names}
    except (OSError, SafetensorError) as error:
        raise FileError(path, f"not a readable safetensors file ({error})") from error
    version, architecture = metadata.get("format_version"), metadata.get("architecture")
    if version is None or architecture is None:
        raise FileError(path, "not a pcfix model: its metadata lacks format_version or architecture")
    if version != str(FORMAT_VERSION) or architecture not in ARCHITECTURES:
        raise FileError(path, f"a model of format {version}, architecture {architecture!r}, needs a newer pcfix")
    try:
        with torch.random.fork_rng(devices=[]):  # the caller's random numbers do not depend on what was loaded
            network = network_class(architecture)(**json.loads(metadata.get("settings", "{}")))
        network.load_state_dict(tensors)
    except (RuntimeError, TypeError, ValueError) as error:
        raise FileError(path, f"its tensors or settings do not fit architecture {architecture!r}") from error
    if not torch.stack([parameter.detach().sum() for parameter in network.parameters()]).isfinite().all():
        raise FileError(path, "its weights hold NaN or infinity")
    return network


def load_network(model: Model, task: str, device: torch.device) -> Network:
    """A name, a path or the task's default, ready for inference. Calls share the network until its file changes."""
    path = locate(model, task)
    network = _ready(path.resolve(), path.stat().st_mtime_ns, device)
    if network.task != task:
        raise UsageError(f"{model}: this model's task is {network.task}, not {task}")
    return network


@functools.lru_cache(maxsize=8)
def _ready(path: Path, modified: int, device: torch.device) -> Network:
    network = read_network(path)
    network.ready_for(device)
    return network
