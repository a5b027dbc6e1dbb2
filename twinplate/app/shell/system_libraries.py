"""On Linux, Qt needs libraries that pip cannot install, and aborts without a useful word if one is missing."""

import ctypes
import os
import sys

from twinplate.core.errors import Fault

_ALWAYS = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_FOR_X11 = {
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
}


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def missing(*, x11: bool) -> dict[str, str]:
    """The libraries that cannot be loaded, each with its Debian package."""
    wanted = (_ALWAYS | _FOR_X11 if x11 else _ALWAYS) if sys.platform == "linux" else {}
    return {library: package for library, package in wanted.items() if not _loads(library)}


def require_qt() -> None:
    platform = os.environ.get("QT_QPA_PLATFORM") or ("wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb")
    if lacking := missing(x11=platform == "xcb"):
        raise Fault(
            f"The window needs {', '.join(lacking)}. On Debian or Ubuntu, run:\n"
            f"  sudo apt-get install {' '.join(lacking.values())}"
        )


if __name__ == "__main__":  # For set-up scripts.
    print(*missing(x11=True).values())
