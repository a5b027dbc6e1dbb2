"""The surface tracker beside OpenCV's ECC and SIFT, on HD frames and a shape 400 pixels wide.

    python benchmarks/surfaces.py

Each method gets the same grey frames in memory, the corners in the first, and one thread. Speed is by CPU time.
Drift is the mean distance of the corners from the true ones. ECC and SIFT work on the shape with its surround.
"""

import time
from collections.abc import Callable

import cv2
import numpy as np

from twinplate.core.fill.plates import Masked
from twinplate.core.geometry import Box, transform, translation
from twinplate.core.surfaces.quads import rectangle, size_of
from twinplate.core.surfaces.tracking.following import Follower, Hold, TrackedRegion
from twinplate.resources import textures

SIZE = (1920, 1080)
FRAMES = 30
SHAPE = rectangle((400, 200)) + np.array((760, 440))
SURROUND = 100
Tracker = Callable[[list[np.ndarray]], list[np.ndarray]]


def pose(frame: float) -> np.ndarray:
    """From the first frame to another: the wall turns and comes nearer, and the camera shakes."""
    share = frame / FRAMES
    middle = np.divide(SIZE, 2)
    turn = np.array([[1 + 0.3 * share, -0.1 * share, 0], [0.1 * share, 1 + 0.4 * share, 0], [3e-4 * share, 0, 1]])
    shake = 6 * frame + 12 * np.sin(0.9 * frame), 10 * np.sin(0.6 * frame)
    return translation(*middle + shake) @ turn @ translation(*-middle)


def footage(*, hard: bool) -> list[np.ndarray]:
    """With `hard`, there is motion blur, a shadow sweeps across, and a post passes in front."""
    rng = np.random.default_rng(0)
    coarse, fine = (textures.noise(rng, *SIZE[::-1], cell) for cell in (90, 12))
    wall = (coarse > np.median(coarse)) * 70 + 90 * (fine - fine.min()) / np.ptp(fine) + 40
    frames = []
    for frame in range(FRAMES):
        moments = frame + (np.linspace(-0.25, 0.25, 5) if hard else np.zeros(1))
        seen = np.mean([cv2.warpPerspective(wall.astype(np.float32), pose(one), SIZE) for one in moments], axis=0)
        if hard:
            seen *= 1 - 0.4 * np.exp(-(((np.arange(SIZE[0]) - 60 * frame) / 150) ** 2))
            seen[:, 1700 - 45 * frame :][:, :160] = 30
        frames.append((seen + rng.normal(0, 1.5, seen.shape)).clip(0, 255).astype(np.uint8))
    return frames


def ours(frames: list[np.ndarray]) -> list[np.ndarray]:
    size = size_of(SHAPE)
    target = TrackedRegion(size, tuple(map(tuple, rectangle(size))))
    follower = Follower(lambda frame: Masked(frames[frame], None), target, 0, SHAPE)
    hold = Hold.at_key(0, SHAPE)
    corners = [SHAPE]
    for frame in range(1, len(frames)):
        _, hold = follower.step(hold, frame)
        corners.append(hold.fixes[-1].corners)
    return corners


def ecc(frames: list[np.ndarray]) -> list[np.ndarray]:
    """To the first frame, from the last pose, at a quarter size and then in full."""
    box = Box.around(SHAPE).grown(SURROUND)
    warp = translation(*box.origin)
    corners = [SHAPE]
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4
    for frame in frames[1:]:
        for step in (4, 1):
            scale = np.diag([step, step, 1.0])
            pair = [cv2.blur(one, (step, step))[::step, ::step].copy() for one in (frames[0][box.slices], frame)]
            start = (np.linalg.inv(scale) @ warp @ scale).astype(np.float32)
            try:
                warp = scale @ cv2.findTransformECC(*pair, start, cv2.MOTION_HOMOGRAPHY, stop)[1] @ np.linalg.inv(scale)
            except cv2.error:
                break
        corners.append(transform(warp, SHAPE - box.origin))
    return corners


def sift(frames: list[np.ndarray]) -> list[np.ndarray]:
    """To the first frame, from features round the last corners."""
    detector = cv2.SIFT_create()

    def features(frame: np.ndarray, around: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        box = Box.around(around).grown(SURROUND) & Box.of(SIZE)
        found, descriptors = detector.detectAndCompute(frame[box.slices], None)
        return np.array([one.pt for one in found]) + box.origin, descriptors

    key_points, key_descriptors = features(frames[0], SHAPE)
    corners = [SHAPE]
    for frame in frames[1:]:
        points, descriptors = features(frame, corners[-1])
        pairs = cv2.BFMatcher().knnMatch(key_descriptors, descriptors, k=2)
        good = [(best.queryIdx, best.trainIdx) for best, other in pairs if best.distance < 0.8 * other.distance]
        first, second = np.array(good).T
        warp, _ = cv2.findHomography(key_points[first], points[second], cv2.USAC_MAGSAC, 2)
        corners.append(corners[-1] if warp is None else transform(warp, SHAPE))
    return corners


def main() -> None:
    cv2.setNumThreads(1)
    truth = np.array([transform(pose(frame), SHAPE) for frame in range(FRAMES)])
    trackers: dict[str, Tracker] = {"Twinplate": ours, "ECC": ecc, "SIFT": sift}
    for title, hard in (("Clean", False), ("Blur, shadow and a passing post", True)):
        frames = footage(hard=hard)
        print(title)
        for name, tracker in trackers.items():
            start = time.thread_time()
            corners = tracker(frames)
            rate = (FRAMES - 1) / (time.thread_time() - start)
            drift = np.linalg.norm(corners - truth, axis=-1).mean()
            print(f"  {name:10}{rate:6.1f} frames a second, drift {drift:7.3f} px")


if __name__ == "__main__":
    main()
