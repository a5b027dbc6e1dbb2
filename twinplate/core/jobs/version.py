"""What, besides its inputs, decides a result's pixels."""

from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from twinplate.core.jobs.cache import digest

NUMERICAL_LIBRARIES = ("av", "llvmlite", "numba", "numpy", "OpenImageIO", "PyMaxflow", "scipy")


def library_version(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None


@cache
def code_version() -> str:
    """The digest of the core's source and of the libraries' versions. Results of other code are not ours to reuse."""
    import cv2  # It goes by the names of several packages.

    files = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    source = [file.read_text("utf-8") for file in files]
    return digest((source, cv2.__version__, [library_version(name) for name in NUMERICAL_LIBRARIES]))
