"""From what the user gave to a run's full settings."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from pcfix.errors import UsageError
from pcfix.models.registry import locate
from pcfix.models.weights import read_network
from pcfix.training.recipe import architectures, recipe_class
from pcfix.training.settings import RECIPE_OPTIONS, Settings

MAY_CHANGE = ("steps", "minutes", "data", "checkpoint_seconds")  # when a run is resumed


def new_settings(given: dict[str, Any], device: torch.device) -> Settings:
    """The recipe's defaults, overlaid with what is given."""
    task, given = given["task"], dict(given)
    asked = {name for name in RECIPE_OPTIONS if given.get(name)}
    able = [name for name in architectures(task) if asked <= recipe_class(task, name).options]
    if not given.get("data"):
        raise UsageError("name the files or folders to learn from")
    if start := given.get("start"):
        network = read_network(locate(start, task))
        if given.setdefault("arch", network.architecture) != network.architecture:
            raise UsageError(f"{start}: its architecture is {network.architecture}, not {given['arch']}")
        given["network"] = network.settings | given.get("network", {})
    recipe = recipe_class(task, given.setdefault("arch", (able or architectures(task))[0]))
    if unread := sorted(asked - recipe.options):
        instead = f"; it does to {', '.join(able)}" if able else ""
        raise UsageError(f"the setting {unread[0]!r} does not apply to architecture {given['arch']}{instead}")
    defaults = recipe.defaults | (recipe.defaults_on_cpu if device.type == "cpu" else {})
    defaults |= recipe.defaults_to_fine_tune if start else {}
    if "minutes" in given:
        defaults.pop("steps", None)
    return Settings(**defaults | given)


def resumed_settings(saved: Settings, given: dict[str, Any], run: Path) -> Settings:
    """A run may be given a new bound, or its data's new place. Any other change would make it another run."""
    before = asdict(saved)
    given = given | {"network": saved.network | given.get("network", {})}
    for name, value in given.items():
        if name not in MAY_CHANGE and value != before[name]:
            raise UsageError(f"{run} was started with {name} = {before[name]}, and cannot go on with {value}")
    if "steps" in given or "minutes" in given:
        saved = replace(saved, steps=None, minutes=None)
    return replace(saved, **given)
