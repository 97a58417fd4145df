"""The private folder in which a streamed file's blocks wait. What is finished outlives a run that is cut short."""

import hashlib
import logging
import os
import shutil
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pcfix.errors import FileError
from pcfix.streaming.budget import format_size

log = logging.getLogger(__name__)
FINISHED = ".done"


def scratch_folder(target: Path, parent: Path | None) -> Path:
    """Named after the output, so that the next run finds it. By default beside it: /tmp is often memory."""
    real = Path(os.path.realpath(target))
    return (parent or real.parent).absolute() / f".pcfix-scratch-{hashlib.sha256(os.fsencode(real)).hexdigest()[:16]}"


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    with naming(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        _check_own(folder)
        try:
            lock = FileLock(folder / "lock").acquire(blocking=False)
        except Timeout:
            raise FileError(folder, "another pcfix run is writing the same output") from None
    finished: set[Path] = set()
    try:
        with lock:
            try:
                keep_only(folder, set(folder.glob(f"*{FINISHED}")))
                yield
            except BaseException:
                keep_only(folder, finished := set(folder.glob(f"*{FINISHED}")))
                raise
    finally:
        if finished:
            log.warning("%s: %d finished block(s) are kept, and the same command resumes", folder, len(finished))
        else:
            shutil.rmtree(folder, ignore_errors=True)


def keep_only(folder: Path, wanted: set[Path]) -> None:
    for path in set(folder.glob("*")) - wanted - {folder / "lock"}:
        with suppress(OSError):
            path.unlink()


def _check_own(folder: Path) -> None:
    """Its name can be guessed, so someone else could have made it. Some disks ignore owners and modes altogether."""
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode):
        raise FileError(folder, "the scratch folder is a link; remove it, or choose another place with --scratch")
    if os.name == "posix":
        (probe := folder / f"owner-{os.urandom(8).hex()}").touch(exist_ok=False)
        owner = probe.stat().st_uid
        probe.unlink()
        if owner != found.st_uid:
            raise FileError(folder, "the scratch folder belongs to someone else; choose another place with --scratch")
        with suppress(PermissionError):
            folder.chmod(0o700)


def check_space(folder: Path, scratch_bytes: int, target: Path, target_bytes: int) -> None:
    with naming(folder):
        beside = next(parent for parent in Path(os.path.realpath(target)).parents if parent.exists())
        needs: Counter[int] = Counter()
        needs[folder.stat().st_dev] += scratch_bytes - sum(path.stat().st_size for path in folder.iterdir())
        needs[beside.stat().st_dev] += target_bytes
        for place in folder.parent, beside:
            if (need := needs[place.stat().st_dev]) > (free := shutil.disk_usage(place).free):
                advice = "make room, or choose another place with " + ("--scratch" if place == folder.parent else "-o")
                raise FileError(
                    place, f"about {format_size(need)} are needed but {format_size(free)} are free; {advice}"
                )


@contextmanager
def naming(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(folder, f"cannot use the scratch folder: {error.strerror or error}") from error
