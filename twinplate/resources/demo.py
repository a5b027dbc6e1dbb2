"""The demo shot: a street, filmed in stereo by hand. A walker crosses it, and a van hides them for a moment.

The scene is flat pictures standing in space, in metres, with y up and z away from the camera, so it
knows the truth about every pixel.
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Size, transform, translation
from twinplate.core.jobs.machine_limits import usable_cores
from twinplate.core.jobs.scheduler import Progress
from twinplate.core.media.naming import LEFT, RIGHT
from twinplate.core.media.pixels import from_float
from twinplate.core.media.still_writer import write_still
from twinplate.core.media.stills import Still
from twinplate.resources import textures

FIRST_FRAME = 1001
EYES = {LEFT: -0.07, RIGHT: 0.07}


class Card(NamedTuple):
    """A picture, and the 3x3 map from its (x, y, 1) pixels to space."""

    picture: np.ndarray
    placing: np.ndarray

    @classmethod
    def standing(cls, picture: np.ndarray, x: float, z: float, height: float, base: float = 0) -> Card:
        rows, columns = picture.shape[:2]
        metre = height / rows
        return cls(picture, np.array([[metre, 0, x - metre * columns / 2], [0, -metre, base + height], [0, 0, z]]))


class Truth(NamedTuple):
    """One picture of the demo: 8-bit RGB with and without the walker, and 8-bit mattes of what is seen."""

    shot: np.ndarray
    plate: np.ndarray
    walker: np.ndarray
    van: np.ndarray


@dataclass(frozen=True)
class Demo:
    """The same action takes place whatever the size and the number of frames."""

    size: Size = (768, 432)
    length: int = 60

    @property
    def frames(self) -> range:
        return range(FIRST_FRAME, FIRST_FRAME + self.length)

    @cached_property
    def _set(self) -> list[Card]:
        rng = np.random.default_rng(7)
        cards = [Card.standing(textures.sky(rng), 0, 200, 100, -8)]
        cards.append(Card(textures.paving(rng), np.array([[0.014, 0, -18.2], [0, 0, 0], [0, -0.0145, 24]])))
        cards.append(Card.standing(textures.street(rng), 0, 23, 9.5))
        trees = ((-7.6, 20, 5.4), (6.8, 19.5, 5.8), (-0.8, 18.5, 4.4))
        return cards + [Card.standing(textures.tree(rng), *place) for place in trees]

    @cached_property
    def _van(self) -> np.ndarray:
        return textures.van(np.random.default_rng(8))

    def _camera(self, view: str, time: float) -> tuple[np.ndarray, np.ndarray]:
        """The matrix from directions to pixels, and the eye's place."""
        sway = np.sin(np.outer((1.0, 1.3, 0.8), (7, 17, 41)) * time + np.arange(9).reshape(3, 3)) @ (4e-3, 2e-3, 7e-4)
        turn = cv2.Rodrigues(sway + np.array((-0.025, 0.015 - 0.03 * time, 0)))[0]
        focal = 0.95 * self.size[0]
        lens = np.array([[focal, 0, self.size[0] / 2], [0, -focal, self.size[1] / 2], [0, 0, 1]])
        return lens @ turn, np.array([EYES[view] + 0.3 * time - 0.15, 1.65, 0])

    def _layer(self, card: Card, view: str, time: float) -> np.ndarray:
        lens, eye = self._camera(view, time)
        matrix = lens @ (card.placing - np.outer(eye, (0, 0, 1)))
        picture = card.picture
        middle = np.array(picture.shape[1::-1]) / 2
        shrink = np.ptp(transform(matrix, middle + np.array([(0, 0), (1, 0)]))[:, 0])
        if shrink < 0.7:  # A texture finer than the frame would sparkle.
            picture = cv2.resize(picture, None, fx=shrink / 0.7, fy=shrink / 0.7, interpolation=cv2.INTER_AREA)
            matrix = matrix @ translation(-0.5, -0.5) @ np.diag([0.7 / shrink] * 2 + [1]) @ translation(0.5, 0.5)
        twice = translation(0.5, 0.5) @ np.diag([2, 2, 1]) @ matrix
        layer = cv2.warpPerspective(picture, twice, (2 * self.size[0], 2 * self.size[1]))
        return cv2.resize(layer, self.size, interpolation=cv2.INTER_AREA)

    def walker_at(self, time: float) -> list[Card]:
        """What is to be removed, from back to front."""
        stride = 15 * time
        return [Card.standing(textures.walker(stride), 3.6 * time - 1.9, 6.8, 1.8, 0.015 * np.cos(2 * stride))]

    def van_at(self, time: float) -> Card:
        """What passes in front."""
        return Card.standing(self._van, 7.4 - 13 * time, 5.6, 1.85)

    def _layers(self, cards: list[Card], view: str, time: float) -> np.ndarray:
        return reduce(lambda back, front: _over(front, back), (self._layer(card, view, time) for card in cards))

    def truth(self, view: str, frame: int) -> Truth:
        time = (frame - FIRST_FRAME) / max(self.length - 1, 1)
        plate, walker, van = (
            self._layers(cards, view, time) for cards in (self._set, self.walker_at(time), [self.van_at(time)])
        )
        grain = np.random.default_rng([frame, view == RIGHT]).normal(0, 0.004, (*self.size[::-1], 3)).astype(np.float32)
        pictures = [_over(van, behind)[..., :3] + grain for behind in (_over(walker, plate), plate)]
        return Truth(
            *(from_float(image, np.uint8) for image in (*pictures, walker[..., 3] * (1 - van[..., 3]), van[..., 3]))
        )

    def write(self, folder: Path, progress: Progress = lambda *_: None) -> Path:
        """Write shot, plate, walker and van under `folder`, each as VIEW/####.png, and return the shot's folder."""

        def write_frame(frame: int) -> None:
            for view in EYES:
                for name, pixels in reversed(self.truth(view, frame)._asdict().items()):  # The shot last.
                    write_still(Still.of(np.atleast_3d(pixels)), folder / name / view / f"{frame}.png")

        with ThreadPoolExecutor(usable_cores()) as pool:
            for done, _ in enumerate(pool.map(write_frame, self.frames), 1):
                progress("Rendering the demo shot", done, self.length)
        return folder / "shot"


def _over(front: np.ndarray, back: np.ndarray) -> np.ndarray:
    return front + back * (1 - front[..., 3:])
