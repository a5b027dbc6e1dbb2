"""The demo shot: a street, filmed in stereo by hand. A walker crosses it with their shadow, behind a van.

The scene is flat pictures standing in space, in metres, with y up and z away from the camera, so it
knows the truth about every pixel.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Size, X, scaling, transform
from twinplate.core.jobs.machine_limits import usable_cores
from twinplate.core.jobs.scheduler import Progress
from twinplate.core.media.naming import LEFT, RIGHT
from twinplate.core.media.pixels import from_float
from twinplate.core.media.still.picture import Still
from twinplate.core.media.still.writer import write_still
from twinplate.resources import textures
from twinplate.resources.textures import OPACITY, RGB

FIRST_FRAME = 1001
EYES = {LEFT: -0.07, RIGHT: 0.07}
"""Metres to the right of the rig's centre."""


class Filming(NamedTuple):
    """Time runs from 0 to 1 over the shot, lengths are in metres and angles in radians."""

    focal_length: float = 0.95
    """In frame widths: an ordinary lens."""
    height: float = 1.65
    """Held at the eye."""
    travel: float = 0.3
    """Sideways over the shot, so that there is parallax."""
    pan: float = 0.03
    """Over the shot, which brings in new scenery."""
    tilt: float = -0.025
    """Enough to frame the walker's feet."""
    sway_rates: tuple[float, ...] = (7, 17, 41)
    """A hand's shake is three waves, with rates that share no rhythm."""
    sway_sizes: tuple[float, ...] = (4e-3, 2e-3, 7e-4)
    """The quicker, the smaller."""
    sway_by_axis: tuple[float, ...] = (1.0, 1.3, 0.8)
    """Multiplies the rates, so that the axes do not swing together."""
    grain: float = 0.004
    """As a share of white: about one 8-bit level."""
    finest_texture: float = 0.7
    """Pixels of the frame to one of a card. A finer card is reduced first, or it would sparkle."""
    shadow_reach: tuple[float, float] = (-0.45, -0.75)
    """Along x and z, for each metre of height: the sun is beyond the walker, and to the right."""
    penumbra: float = 2.5
    """Pixels of a card by which its shadow is blurred."""
    supersampling: int = 2
    """Along each side, so that edges have true coverage."""


TUNING = Filming()


class Card(NamedTuple):
    """A picture, and the 3x3 map from its (x, y, 1) pixels to space."""

    picture: np.ndarray
    placing: np.ndarray

    @classmethod
    def standing(cls, picture: np.ndarray, x: float, z: float, height: float, base: float = 0) -> Card:
        """Facing the camera, centred on `x`, with its lower edge `base` metres above the ground."""
        rows, columns, _ = picture.shape
        pixel = height / rows
        left = x - pixel * columns / 2
        return cls(picture, np.array([[pixel, 0, left], [0, -pixel, base + height], [0, 0, z]]))

    def shadow(self) -> Card:
        """Black, on the ground."""
        picture = np.zeros_like(self.picture)
        picture[OPACITY] = cv2.GaussianBlur(self.picture[OPACITY], (0, 0), TUNING.penumbra)
        across, away = TUNING.shadow_reach
        along_the_light = np.array([[1, across, 0], [0, 0, 0], [0, away, 1]])
        return Card(picture, along_the_light @ self.placing)


class Truth(NamedTuple):
    """One picture of the demo: 8-bit RGB with and without the walker, and 8-bit mattes of what is seen."""

    shot: np.ndarray
    plate: np.ndarray
    walker: np.ndarray
    shadow: np.ndarray
    """White where it is darkest."""
    van: np.ndarray


@dataclass(frozen=True)
class Demo:
    """The same action takes place whatever the size, the number of frames and the seed of the scenery."""

    size: Size = (768, 432)
    length: int = 60
    seed: int = 7
    shade: float = 0.5
    """The share of the light that the walker's shadow takes."""

    @property
    def frames(self) -> range:
        return range(FIRST_FRAME, FIRST_FRAME + self.length)

    @cached_property
    def _scenery(self) -> list[Card]:
        rng = np.random.default_rng(self.seed)
        on_the_ground = np.array([[0.014, 0, -18.2], [0, 0, 0], [0, -0.0145, 24]])
        return [
            Card.standing(textures.sky(rng), x=0, z=200, height=100, base=-8),
            Card(textures.paving(rng), on_the_ground),
            Card.standing(textures.street(rng), x=0, z=23, height=9.5),
            Card.standing(textures.tree(rng), x=-7.6, z=20, height=5.4),
            Card.standing(textures.tree(rng), x=6.8, z=19.5, height=5.8),
            Card.standing(textures.tree(rng), x=-0.8, z=18.5, height=4.4),
        ]

    @cached_property
    def _van(self) -> np.ndarray:
        return textures.van(np.random.default_rng(self.seed + 1))

    def _camera(self, view: str, time: float) -> tuple[np.ndarray, np.ndarray]:
        """The matrix from directions to pixels, and the eye's place."""
        rates = np.outer(TUNING.sway_by_axis, TUNING.sway_rates)
        phases = np.arange(rates.size).reshape(rates.shape)
        sway = np.sin(rates * time + phases) @ TUNING.sway_sizes
        aim = np.array((TUNING.tilt, TUNING.pan / 2 - TUNING.pan * time, 0))
        turn, _ = cv2.Rodrigues(sway + aim)
        width, height = self.size
        focal = TUNING.focal_length * width
        lens = np.array([[focal, 0, width / 2], [0, -focal, height / 2], [0, 0, 1]])
        x = EYES[view] + TUNING.travel * time - TUNING.travel / 2
        return lens @ turn, np.array([x, TUNING.height, 0])

    def _layer(self, card: Card, view: str, time: float) -> np.ndarray:
        lens, eye = self._camera(view, time)
        matrix = lens @ (card.placing - np.outer(eye, (0, 0, 1)))
        picture = card.picture
        middle = np.array(picture.shape[1::-1]) / 2
        one_pixel = transform(matrix, middle + np.array([(0, 0), (1, 0)]))
        pixel_width = np.ptp(one_pixel[:, X])
        if pixel_width < TUNING.finest_texture:
            scale = pixel_width / TUNING.finest_texture
            picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            matrix = matrix @ scaling(1 / scale)
        fine_size = [TUNING.supersampling * side for side in self.size]
        layer = cv2.warpPerspective(picture, scaling(TUNING.supersampling) @ matrix, fine_size)
        return cv2.resize(layer, self.size, interpolation=cv2.INTER_AREA)

    def walker_at(self, time: float) -> list[Card]:
        """What is to be removed, from back to front, at a time from 0 to 1."""
        stride = 15 * time
        bob = 0.015 * np.cos(2 * stride)
        return [Card.standing(textures.walker(stride), x=3.6 * time - 1.9, z=6.8, height=1.8, base=bob)]

    def van_at(self, time: float) -> Card:
        """What passes in front."""
        return Card.standing(self._van, x=7.4 - 13 * time, z=5.6, height=1.85)

    def _layers(self, cards: list[Card], view: str, time: float) -> np.ndarray:
        return reduce(lambda back, front: _over(front, back), (self._layer(card, view, time) for card in cards))

    def truth(self, view: str, frame: int) -> Truth:
        time = (frame - FIRST_FRAME) / max(self.length - 1, 1)
        scenery = self._layers(self._scenery, view, time)
        walker = self._layers(self.walker_at(time), view, time)
        shadow = self._layers([card.shadow() for card in self.walker_at(time)], view, time)
        van = self._layer(self.van_at(time), view, time)
        street = _over(walker, _over(self.shade * shadow, scenery))
        rng = np.random.default_rng([frame, view == RIGHT])
        grain = rng.normal(0, TUNING.grain, (*self.size[::-1], 3)).astype(np.float32)
        return Truth(
            shot=from_float(_over(van, street)[RGB] + grain, np.uint8),
            plate=from_float(_over(van, scenery)[RGB] + grain, np.uint8),
            walker=from_float(walker[OPACITY] * (1 - van[OPACITY]), np.uint8),
            shadow=from_float(shadow[OPACITY] * (1 - _over(van, walker)[OPACITY]), np.uint8),
            van=from_float(van[OPACITY], np.uint8),
        )

    def write(self, folder: Path, progress: Progress = lambda *_: None) -> Path:
        """Write each part of the truth under `folder`, as NAME/VIEW/####.png, and return the shot's folder."""

        def write_frame(frame: int) -> None:
            for view in EYES:
                for name, pixels in reversed(self.truth(view, frame)._asdict().items()):  # The shot last.
                    write_still(Still.of(np.atleast_3d(pixels)), folder / name / view / f"{frame}.png")

        with ThreadPoolExecutor(usable_cores()) as pool:
            for done, _ in enumerate(pool.map(write_frame, self.frames), 1):
                progress("Rendering the demo shot", done, self.length)
        return folder / "shot"


def _over(front: np.ndarray, back: np.ndarray) -> np.ndarray:
    return front + back * (1 - front[OPACITY][..., None])
