"""pcfix models"""

import json
from dataclasses import asdict
from typing import Annotated

import typer


def models(as_json: Annotated[bool, typer.Option("--json", help="Print the registry as JSON.")] = False) -> None:
    """List the models that --model can name.

    pcfix models
    """
    from pcfix.models.registry import entries

    if as_json:
        print(json.dumps({"version": 1, "models": [asdict(entry) for entry in entries()]}, indent=2))
        return
    for entry in entries():
        print(entry.name + (" (default)" if entry.default else ""))
        print(f"  task          {entry.task}")
        print(f"  architecture  {entry.architecture}")
        print(f"  weights       {'included' if entry.file else entry.url}")
        print(f"  learnt from   {entry.learnt_from}")
