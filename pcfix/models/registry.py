"""Named models, as listed in weights.toml. Nothing here imports torch."""

import functools
import hashlib
import logging
import os
import tomllib
from dataclasses import dataclass
from pathlib import Path

from pcfix.errors import FileError, UsageError

log = logging.getLogger(__name__)
PACKAGE = Path(__file__).parents[1]
# A wheel holds the registry inside the package; a checkout has it at the top.
REGISTRY = PACKAGE / "weights.toml" if (PACKAGE / "weights.toml").exists() else PACKAGE.parent / "weights.toml"

Model = str | os.PathLike[str] | None  # a name, a path, or None for the task's default


@dataclass(frozen=True)
class ModelEntry:
    name: str
    task: str
    architecture: str
    sha256: str
    learnt_from: str
    default: bool = False
    file: str | None = None  # inside the package
    url: str | None = None

    def fetch(self) -> Path:
        """The checked weights file, downloaded first if it has to be."""
        if self.file is None:
            return self._download()
        path = PACKAGE / self.file
        if not path.is_file() or _checksum(path, path.stat().st_mtime_ns) != self.sha256:
            raise FileError(path, "missing or damaged: reinstall pcfix")
        return path

    def _download(self) -> Path:
        import pooch

        folder = Path(os.environ.get("PCFIX_CACHE") or pooch.os_cache("pcfix"))
        name = f"{self.name}-{self.sha256[:12]}.safetensors"
        pooch.get_logger().setLevel(logging.WARNING)
        if not (folder / name).exists():
            log.info("fetching model %s from %s", self.name, self.url)
        try:
            return Path(pooch.retrieve(self.url, f"sha256:{self.sha256}", name, folder))
        except OSError as error:
            raise FileError(str(self.url), f"cannot fetch model {self.name}: {error}") from error
        except ValueError as error:
            raise FileError(str(self.url), f"model {self.name} does not match its SHA-256 checksum") from error


@functools.cache
def _checksum(path: Path, modified: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def entries() -> list[ModelEntry]:
    return [ModelEntry(**table) for table in tomllib.loads(REGISTRY.read_text(encoding="utf-8"))["model"]]


def locate(model: Model, task: str) -> Path:
    """The weights file for a name, a path, or the task's default."""
    known = entries()
    for entry in known:
        if entry.name == model or (model is None and entry.default and entry.task == task):
            return entry.fetch()
    if model is None or not Path(model).is_file():
        names = ", ".join(entry.name for entry in known if entry.task == task)
        raise UsageError(f"{model}: neither a weights file nor the name of a model to {task} with ({names})")
    return Path(model)
