"""What fields mean, whatever each format and tool calls them."""

import re
from collections.abc import Iterable


def meaning_of(name: str) -> str:
    return re.sub(r"^scalar_|[\W_]", "", name.lower())


def find_field(names: Iterable[str], meaning: str) -> str | None:
    matches = [name for name in names if meaning_of(name) == meaning_of(meaning)]
    return meaning if meaning in matches else next(iter(matches), None)
