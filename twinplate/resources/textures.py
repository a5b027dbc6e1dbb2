"""Procedural pictures for the demo scene. Each is float32 RGBA, premultiplied, at a stated size in pixels.

The numbers here are the drawings themselves, and no result is tuned by them.
"""

from itertools import pairwise

import cv2
import numpy as np

Colour = tuple[float, float, float]
RGB = np.s_[..., :3]
OPACITY = np.s_[..., 3]
"""With RGB, the parts of a picture."""


def noise(rng: np.random.Generator, height: int, width: int, cell: float, octaves: int = 4) -> np.ndarray:
    """(height, width) fractal noise from about -1 to 1, whose largest blobs are `cell` pixels wide."""
    total = np.zeros((height, width), np.float32)
    for octave in range(octaves):
        step = max(cell / 2**octave, 1)
        coarse = rng.uniform(-1, 1, (int(height / step) + 2, int(width / step) + 2)).astype(np.float32)
        total += 0.6**octave * cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return 0.7 * total


def _solid(height: int, width: int, colour: Colour | None = None) -> np.ndarray:
    return np.full((height, width, 4), (*colour, 1) if colour else 0, np.float32)


def _box(image: np.ndarray, x0: float, y0: float, x1: float, y1: float, colour: Colour | np.ndarray) -> None:
    image[max(int(y0), 0) : int(y1), max(int(x0), 0) : int(x1)] = (*colour, 1)


def _weathered(image: np.ndarray, rng: np.random.Generator, cell: float, amount: float) -> np.ndarray:
    height, width, _ = image.shape
    image[RGB] *= 1 + amount * noise(rng, height, width, cell, octaves=5)[..., None]
    return image


def sky(rng: np.random.Generator, height: int = 500, width: int = 1600) -> np.ndarray:
    """Clouds over hazy hills."""
    image = _solid(height, width, (0, 0, 0))
    down = np.linspace(0, 1, height)[:, None, None]
    image[RGB] = (1 - down) * (0.25, 0.48, 0.85) + down * (0.80, 0.88, 0.95)
    streaks = cv2.resize(noise(rng, height, width // 3, cell=70, octaves=6), (width, height))
    cloud = (1.6 * streaks - 0.15).clip(0, 0.95)
    image[RGB] += cloud[..., None] * (0.98 - image[RGB])
    for level, colour in ((0.66, (0.52, 0.62, 0.72)), (0.76, (0.38, 0.52, 0.52))):
        skyline = height * (level + 0.06 * noise(rng, 1, width, cell=260, octaves=6))
        below = np.arange(height)[:, None] > skyline
        image[below] = _weathered(_solid(height, width, colour), rng, cell=24, amount=0.1)[below]
    return image


def street(rng: np.random.Generator, height: int = 480, width: int = 2400) -> np.ndarray:
    """A row of houses."""
    image = _solid(height, width)
    x = 0
    walls = np.array(
        [(0.80, 0.52, 0.38), (0.90, 0.80, 0.60), (0.62, 0.32, 0.27), (0.60, 0.68, 0.72), (0.86, 0.68, 0.42)]
    )
    for house in range(width):
        bays = int(rng.integers(2, 5))
        floors = int(rng.integers(2, 5))
        wall = walls[house * 2 % 5]
        right = x + 62 * bays + 24
        top = height - 86 * floors - 30
        roof = np.array([(x - 6, top), (x + 24, top - 44), (right - 24, top - 44), (right + 6, top)])
        cv2.fillPoly(image, [roof], (*rng.uniform(0.8, 1.2) * np.array((0.36, 0.22, 0.2)), 1))
        _box(image, x, top, right, height, wall)
        _box(image, x, top, right, top + 7, wall * 0.6)
        _box(image, right - 4, top, right, height, wall * 0.7)
        door = rng.integers(bays)
        for floor, bay in np.ndindex(floors, bays):
            left = x + 26 + 62 * bay
            upper = height - 86 * floor - 84
            if (floor, bay) == (0, door):
                _box(image, left - 4, upper - 2, left + 38, height, (0.9, 0.88, 0.82))
                _box(image, left, upper + 2, left + 34, height, rng.uniform(0.1, 0.45, 3))
                continue
            _box(image, left - 4, upper - 4, left + 38, upper + 52, (0.93, 0.91, 0.86))
            _box(image, left - 7, upper + 52, left + 41, upper + 57, wall * 0.55)
            glass = np.array((0.16, 0.24, 0.33)) * rng.uniform(0.6, 1.9)
            for column, row in np.ndindex(2, 2):
                _box(image, left + 18 * column, upper + 25 * row, left + 18 * column + 15, upper + 25 * row + 22, glass)
        x = right + int(rng.choice([0, 0, 0, 70]))
        if x >= width:
            break
    return _weathered(image, rng, cell=40, amount=0.09)


def paving(rng: np.random.Generator, height: int = 1500, width: int = 2600) -> np.ndarray:
    """Flagstones, seen from above, with a lawn at the far side."""
    image = _solid(height, width, (0.33, 0.31, 0.29))
    for y in range(0, height, 44):
        edges = np.cumsum(rng.integers(36, 84, width // 36)) - 84
        for left, right in pairwise(edges):
            _box(image, left + 3, y + 4, max(right, 0), y + 44, rng.uniform(0.52, 0.74) * np.array((1, 0.95, 0.87)))
    image[:420] = _weathered(_solid(420, width, (0.33, 0.48, 0.2)), rng, cell=30, amount=0.35)
    _box(image, 0, 420, width, 445, (0.78, 0.77, 0.74))
    return _weathered(image, rng, cell=50, amount=0.12)


def tree(rng: np.random.Generator, size: int = 400) -> np.ndarray:
    image = _solid(size, size)
    _box(image, size * 0.475, size * 0.45, size * 0.525, size, (0.28, 0.2, 0.14))
    for _ in range(1500):
        angle = rng.uniform(0, 2 * np.pi)
        reach = np.sqrt(rng.uniform())
        x = 0.36 * reach * np.cos(angle)
        y = 0.31 * reach * np.sin(angle)
        light = rng.uniform(0.55, 1.25) * (1 - x - 1.3 * y)
        centre = int(size * (0.5 + x)), int(size * (0.36 + y))
        cv2.circle(image, centre, int(rng.integers(3, 9)), (0.2 * light, 0.4 * light, 0.14 * light, 1), cv2.FILLED)
    return _weathered(image, rng, cell=12, amount=0.2)


def van(rng: np.random.Generator) -> np.ndarray:
    """A small delivery van, 320 by 220, facing left."""
    image = _solid(220, 320)
    body = np.array([(4, 188), (4, 122), (40, 40), (98, 36), (98, 4), (316, 4), (316, 188)])
    cv2.fillPoly(image, [body], (0.1, 0.52, 0.56, 1))
    cv2.fillPoly(image, [np.array([(22, 112), (48, 52), (88, 52), (88, 112)])], (0.12, 0.17, 0.23, 1))
    _box(image, 108, 16, 306, 128, (0.96, 0.93, 0.84))
    _box(image, 4, 130, 18, 146, (1, 0.85, 0.4))
    for index in range(14):
        _box(image, 24 + 21 * index, 138 + 10 * (index % 2), 38 + 21 * index, 148 + 10 * (index % 2), (0.98, 0.78, 0.2))
    for line, word in enumerate(("FRESH", "BREAD")):
        letters = cv2.putText(
            np.zeros((220, 320), np.uint8), word, (126, 62 + 48 * line), cv2.FONT_HERSHEY_DUPLEX, 1.6, 255, 4
        )
        image[letters > 127] = (0.7, 0.25, 0.12, 1)
    for x in (66, 256):
        for radius, shade in ((31, 0.08), (17, 0.7), (6, 0.25)):
            cv2.circle(image, (x, 188), radius, (shade, shade, shade, 1), cv2.FILLED)
    return _weathered(image, rng, cell=16, amount=0.08)


def walker(phase: float) -> np.ndarray:
    """A figure in a checked coat, 240 by 360, facing right, `phase` radians into its stride."""
    image = _solid(360, 240)

    def limb(
        start: tuple[float, float], angles: tuple[float, float], length: int, width: int, colour: Colour, tip: Colour
    ) -> None:
        joint = np.array(start)
        for angle in angles:
            step = length * np.array([np.sin(angle), np.cos(angle)])
            for part in range(5):  # Bands move with the limb, and give the tracker something to hold.
                ends = [tuple(np.rint(joint + step * at / 5).astype(int).tolist()) for at in (part, part + 1)]
                cv2.line(image, *ends, (*np.multiply(colour, 1 - 0.35 * (part % 2)), 1), width)
            joint = joint + step
        x, y = joint.astype(int).tolist()
        cv2.ellipse(image, (x + 5, y), (width * 3 // 4, width // 2), 0, 0, 360, (*tip, 1), cv2.FILLED)

    def leg(turn: float, light: float) -> None:
        swing = 0.42 * np.sin(turn)
        bend = 0.6 * max(np.cos(turn), 0)
        limb((120, 196), (swing, swing - bend), 76, 25, (0.2 * light, 0.27 * light, 0.48 * light), (0.12, 0.1, 0.1))

    skin = (0.9, 0.68, 0.55)
    arm_swing = 0.45 * np.sin(phase)
    leg(phase + np.pi, 0.7)
    limb((120, 84), (arm_swing, arm_swing + 0.5), 52, 19, (0.55, 0.12, 0.1), skin)
    leg(phase, 1.1)
    y, x = np.indices(image.shape[:2])
    coat = (np.abs((x - 120) / 36) ** 3 + np.abs((y - 140) / 80) ** 3) < 1
    checks = np.random.default_rng(3).uniform(0.45, 1.25, (30, 20))[y // 14, x // 14]
    image[coat] = np.dstack([0.8 * checks, 0.2 * checks**3, 0.14 * checks, checks**0])[coat]
    cv2.circle(image, (122, 38), 24, (*skin, 1), cv2.FILLED)
    cv2.ellipse(image, (120, 33), (26, 25), -25, 150, 360, (0.24, 0.15, 0.09, 1), cv2.FILLED)
    cv2.circle(image, (136, 36), 3, (0.1, 0.1, 0.1, 1), cv2.FILLED)
    _box(image, 100, 58, 142, 72, (0.96, 0.8, 0.25))
    limb((118, 88), (-arm_swing, 0.5 - arm_swing), 52, 20, (0.86, 0.24, 0.16), skin)
    return image
