"""The JSON report of a batch."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pcfix import __version__
from pcfix.atomic import atomic_write
from pcfix.batch.job import Outcome

FORMAT_VERSION = 1


def write_report(path: Path, command: str, outcomes: Sequence[Outcome], **run_facts: Any) -> None:
    counts = Counter(outcome.status for outcome in outcomes)
    report = {
        "version": FORMAT_VERSION,
        "pcfix": __version__,
        "command": command,
        **run_facts,
        **{status: counts[status] for status in ("done", "skipped", "failed")},
        "files": [
            {
                "input": str(outcome.task.source),
                "output": None if outcome.status == "failed" else str(outcome.task.target),
                "status": outcome.status,
                "error": outcome.error,
                "notes": [*outcome.input_notes, *outcome.notes],
                "seconds": round(outcome.seconds, 3),
                **outcome.facts,
            }
            for outcome in outcomes
        ],
    }
    with atomic_write(path) as stream:
        stream.write(json.dumps(report, indent=2).encode() + b"\n")
