"""Pictures ready for the screen, made by a thread of their own and kept within a size."""

from __future__ import annotations

import threading
from collections import OrderedDict
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from PyQt6.QtCore import QObject, pyqtSignal

from twinplate.core.errors import Fault
from twinplate.core.geometry import Matte
from twinplate.core.jobs.cache import Cache
from twinplate.core.jobs.tasks import Session, Work
from twinplate.core.media.display import to_screen
from twinplate.core.media.layouts import anaglyph
from twinplate.core.media.patch import Patch
from twinplate.core.project.mattes import layer
from twinplate.core.project.model import AnyMask, Look
from twinplate.core.project.scene import Scene
from twinplate.widgets.provenance import tint

MOST_BYTES = 1200 * 2**20


class Wish(NamedTuple):
    """All that one pane's picture depends on."""

    frame: int
    views: tuple[str, ...]
    fills: tuple[str | None, ...]
    """For each view, the digest of its fill, if that is to be shown."""
    computed: tuple[AnyMask, ...]
    """The masks that are not painted."""
    tint: str
    look: Look


class Screened(NamedTuple):
    rgb: np.ndarray
    computed: list[Matte | None]
    """The first view's mattes of the masks that are not painted. They are slow, so they come with the picture."""


class Pictures(QObject):
    arrived = pyqtSignal()
    failed = pyqtSignal(str)
    fill_lost = pyqtSignal()

    def __init__(self, cache: Cache) -> None:
        super().__init__()
        self._cache = cache
        self._scene: Scene | None = None
        self._ready: OrderedDict[Wish, Screened] = OrderedDict()
        self._wishes: list[Wish] = []
        self._bytes, self._closed, self._changed = 0, False, threading.Condition()
        self._thread = threading.Thread(target=self._serve, name="pictures", daemon=True)
        self._thread.start()

    def open(self, scene: Scene) -> None:
        with self._changed:
            self._scene, self._wishes, self._bytes = scene, [], 0
            self._ready.clear()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def get(self, wish: Wish) -> Screened | None:
        with self._changed:
            if wish in self._ready:
                self._ready.move_to_end(wish)
            return self._ready.get(wish)

    def want(self, wishes: list[Wish]) -> None:
        """Make these, in this order, in place of whatever was wanted before."""
        with self._changed:
            self._wishes = [wish for wish in wishes if wish not in self._ready]
            self._changed.notify()

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._wishes)
                if self._closed:
                    return
                wish, scene = self._wishes.pop(0), self._scene
            if scene and not self.get(wish):
                self._grant(wish, scene)

    def _grant(self, wish: Wish, scene: Scene) -> None:
        try:
            picture = self._make(wish, scene)
        except KeyError:
            self.fill_lost.emit()
            return
        except Exception as error:  # The thread must outlive any one frame.
            self.failed.emit(
                str(error) if isinstance(error, Fault) else f"Frame {wish.frame} cannot be shown: {error!r}"
            )
            picture = Screened(np.full((*scene.shot.box.shape, 3), (60, 20, 20), np.uint8), [None] * len(wish.computed))
        with self._changed:
            if scene is self._scene:
                self._ready[wish] = picture
                self._bytes += picture.rgb.nbytes
                while self._bytes > MOST_BYTES and len(self._ready) > 2:
                    self._bytes -= self._ready.popitem(last=False)[1].rgb.nbytes
        self.arrived.emit()

    def _make(self, wish: Wish, scene: Scene) -> Screened:
        eyes = []
        for view, fill in zip(wish.views, wish.fills, strict=True):
            pixels = scene.shot.read(view, wish.frame)
            patch = self._cache.load(fill, Patch | None) if fill else None
            if patch:
                patch.lay_over(pixels := pixels.copy())
            eyes.append(to_screen(pixels, scene.shot.format.encoding, wish.look.colour_space, wish.look.view))
            if patch and wish.tint:
                tint(eyes[-1], patch, wish.tint)
        scene.project = replace(scene.project, masks=wish.computed)
        work = Work(Session(scene, self._cache, scene.scope))
        mattes = [layer(work, index, wish.views[0], wish.frame) for index in range(len(wish.computed))]
        return Screened(
            anaglyph(*eyes) if len(eyes) == 2 else eyes[0], [m and Matte(m.box, m.alpha.copy()) for m in mattes]
        )
