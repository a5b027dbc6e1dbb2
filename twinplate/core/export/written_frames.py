"""Which frames on disk are already what a render would write, so that a second run writes only the rest."""

from contextlib import suppress
from pathlib import Path

from twinplate.core.errors import Fault
from twinplate.core.files import atomic, stamp
from twinplate.core.jobs.cache import Cache, digest
from twinplate.core.jobs.version import code_version


def _entry(cache: Cache, path: Path, recipe: str) -> Path:
    """It is named by the file's stamp, so a file that anything else has touched has none."""
    return cache.path("written", digest((code_version(), stamp(path), recipe)))


def is_written(cache: Cache, path: Path, recipe: str) -> bool:
    with suppress(Fault):
        return _entry(cache, path, recipe).exists()
    return False


def record(cache: Cache, path: Path, recipe: str) -> None:
    """A lost entry costs only time."""
    with suppress(Fault), atomic(_entry(cache, path, recipe), disposable=True) as draft:
        draft.touch()
