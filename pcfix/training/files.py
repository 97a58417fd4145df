"""Finds training files, pairs inputs with their truths, and holds some out."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from pcfix.errors import FileError, PcfixError
from pcfix.folders import walk
from pcfix.training.folder import RunFolder
from pcfix.training.settings import Settings

log = logging.getLogger(__name__)
Example = TypeVar("Example")
Source = TypeVar("Source")
HELD_OUT_FOLDERS, TEST_FOLDERS = {"val", "valid", "validation"}, {"test", "test_novel"}
MOST_HELD_OUT = 256


@dataclass
class FileGroup:
    """A shape: its truth, and the measured versions of it, if any."""

    truth: Path
    held_out: bool
    inputs: list[Path] = field(default_factory=list)
    columns: str | None = None  # the names of their columns, if they are tables


@dataclass
class Split(Generic[Example]):
    training: list[Example]
    held_out: list[Example]

    def extend(self, more: Sequence[Source], held_out: float, convert: Callable[[Source], Example]) -> None:
        """The share `held_out` of `more` joins the validation."""
        examples, count = list(map(convert, more)), round(held_out * len(more))
        self.training, self.held_out = self.training + examples[count:], self.held_out + examples[:count]


def find_files(data: Sequence[str], extensions: Collection[str]) -> dict[Path, tuple[str, ...]]:
    """Each file, with the names that lead to it from its DATA argument, whose own name comes first."""
    found: dict[Path, tuple[str, ...]] = {}
    for root in map(Path, data):
        if not os.path.isdir(root) and not os.path.isfile(root):
            raise FileError(root, "no such file or folder")
        inside = [path for path in walk(root) if _is_data(path, extensions)] if root.is_dir() else [root]
        names = {path: path.with_suffix("").relative_to(root.parent).parts for path in inside}
        wanted = {path: parts for path, parts in names.items() if not TEST_FOLDERS & _lowered(parts[1:-1])}
        if len(wanted) < len(names):
            log.info("left out %s file(s) in test folders under %s", f"{len(names) - len(wanted):,}", root)
        if not wanted:
            raise FileError(root, "holds no point clouds or meshes to learn from")
        found |= wanted
    return found


def group_files(files: dict[Path, tuple[str, ...]], input_word: str, truth_words: set[str]) -> list[FileGroup]:
    """Pairs INPUT/NAME with TRUTH/NAME, INPUT/NAME/VIEW with TRUTH/NAME, and NAME_INPUT with NAME_TRUTH."""
    roles = {path: _role(path, names, {input_word, *truth_words}) for path, names in files.items()}
    groups = {path: FileGroup(path, is_held_out(files[path])) for path, role in roles.items() if role[0] != input_word}
    truths, alone = defaultdict(list), []
    for path in groups:
        truths[roles[path][1]].append(path)
    for path, (word, key, rest) in roles.items():
        if word == input_word and (partners := truths.get(key) or truths.get(key[:-1])):
            # Of clean_10k and clean_50k, noisy_10k_2 belongs to the first.
            groups[max(partners, key=lambda truth: len(roles[truth][2] & rest))].inputs.append(path)
        elif word == input_word:
            alone.append(path)
    for path in alone if groups else ():
        log.warning("skipped %s: it has no %s file of the same name", path, " or ".join(sorted(truth_words)))
    return list(groups.values())


def inputs_alone(files: dict[Path, tuple[str, ...]], input_word: str, truth_words: set[str]) -> list[FileGroup]:
    """Every file as a group of its own. Where some are marked as inputs, only those."""
    marked = [path for path, names in files.items() if _role(path, names, {input_word, *truth_words})[0] == input_word]
    return [FileGroup(path, is_held_out(files[path])) for path in marked or files]


def is_held_out(names: tuple[str, ...]) -> bool:
    return bool(HELD_OUT_FOLDERS & _lowered(names[:-1]))


def load_split(
    groups: list[FileGroup], load: Callable[[FileGroup], list[Example]], settings: Settings
) -> Split[Example]:
    """Holds out what lies in validation folders, or else a share of the shapes. Bad files are named and skipped."""
    groups, share = [replace(group, columns=settings.columns) for group in groups], settings.held_out
    loaded = [(group, examples) for group in groups if (examples := or_skip(load, group))]
    if not loaded:
        raise PcfixError("none of the training files can be used")
    marked = np.array([group.held_out for group, _ in loaded])
    units = [examples for _, examples in loaded]
    if marked.all() or not marked.any():
        units = units if len(units) > 1 else [[part] for part in units[0]]
        count = min(max(round(share * len(units)), 1), len(units) - 1, MOST_HELD_OUT)
        marked = np.random.default_rng(0).permutation(len(units)) < count
    training, held_out = ([e for i in np.flatnonzero(side) for e in units[i]] for side in (~marked, marked))
    if not held_out:
        log.warning("one shape is too little to hold any out; validating on what is learnt from")
    log.info("learning from %s shape(s); %s held out", f"{(~marked).sum():,}", f"{marked.sum():,}")
    return Split(training, held_out or training)


def or_skip(load: Callable[..., list[Example]], *arguments: object) -> list[Example]:
    try:
        return load(*arguments)
    except FileError as error:
        log.warning("skipped %s", error)
        return []


def _is_data(path: Path, extensions: Collection[str]) -> bool:
    """A run's own log would pass for a table of points."""
    run = RunFolder(path.parent)
    return path.suffix.lower() in extensions and not (path == run.log and run.checkpoint.exists())


def _role(path: Path, names: tuple[str, ...], words: set[str]) -> tuple[str | None, tuple[str, ...], set[str]]:
    """The word that says what a file is, its path without that word's folder, and that folder's other words."""
    parts, folders = list(path.with_suffix("").parts), range(-2, -len(names) - 1, -1)
    exact = [place for place in folders if parts[place].lower() in words]
    for place in [*exact, *folders[:-1], -1, *folders[-1:]]:
        pieces = re.split(r"[\W_]+", parts[place].lower())
        if word := next((piece for piece in reversed(pieces) if piece in words), None):
            rest = [piece for piece in pieces if piece != word]
            parts[place] = "_".join(rest) if place == -1 else ""
            return word, tuple(part for part in parts if part), set(rest)
    return None, tuple(parts), set()


def _lowered(names: tuple[str, ...]) -> set[str]:
    return {name.lower() for name in names}
