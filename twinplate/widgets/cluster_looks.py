"""What tells clusters apart: a colour and a thumbnail for each."""

from functools import lru_cache

import cv2
import numpy as np
from PyQt6.QtGui import QColor
from scipy.spatial import KDTree

from twinplate.core.document.model import Look
from twinplate.core.extent import ViewFrame
from twinplate.core.media.display import to_screen
from twinplate.core.media.shot import Shot
from twinplate.core.segment.clusters import Clusters
from twinplate.widgets.style import PALETTE

THUMBNAIL_SIZE = 112, 64
"""Twice what a row shows, for dense screens."""
SAMPLED_FRAMES = 6
NEIGHBOURS = 6
"""A track touches so many of the nearest."""
_COLOURS = [QColor(code) for code in PALETTE.values()]
_LONGEST_SIDE = 640
"""Of the pictures that thumbnails are cut from."""
_BORDER = 4
_GLOW = 9
"""Pixels of a thumbnail round each track that stay bright."""
_MARGIN = 1.3
"""A thumbnail is so much larger than the box round its tracks."""


def _sampled_frames(clusters: Clusters) -> list[int]:
    """Away from the ends, where tracks are few."""
    tracks = clusters.tracks
    ends = tracks.start.min(), (tracks.start + tracks.length).max()
    return np.unique(np.linspace(*ends, 2 * SAMPLED_FRAMES + 1)[1::2].astype(int)).tolist()


def contacts(clusters: Clusters) -> np.ndarray:
    """(numbers, numbers): how often the tracks of two clusters lie next to each other."""
    counts = np.zeros((len(clusters.sizes),) * 2, int)
    for frame in _sampled_frames(clusters):
        alive, points = clusters.tracks.at(0, frame)
        if len(alive) > NEIGHBOURS:
            places = clusters.tracks.xy[points]
            labels = clusters.labels[alive]
            _, nearest = KDTree(places).query(places, NEIGHBOURS + 1)
            np.add.at(counts, (labels[:, None], labels[nearest]), 1)
    return counts + counts.T


@lru_cache(maxsize=8)
def cluster_colours(clusters: Clusters) -> dict[int, QColor]:
    """By number. The first few keep a colour of their own. Each later one takes the colour that it touches least."""
    count = len(_COLOURS)
    chosen = {number: number for number in clusters.numbers if number < count}
    if later := clusters.numbers[len(chosen) :]:
        touching = contacts(clusters)
        for number in later:
            touched = np.bincount(list(chosen.values()), touching[number, list(chosen)], count)
            chosen[number] = min(range(count), key=lambda index: (touched[index], (index - number) % count))
    return {number: _COLOURS[index] for number, index in chosen.items()}


@lru_cache(maxsize=2 * SAMPLED_FRAMES)
def _small_picture(shot: Shot, look: Look, at: ViewFrame) -> np.ndarray:
    scale = min(_LONGEST_SIDE / max(shot.size), 1)
    picture = to_screen(shot.read(*at), shot.format.encoding, look.colour_space, look.view)
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _best_seen(clusters: Clusters, number: int) -> tuple[int, int, np.ndarray]:
    """An eye's index, a frame, and the cluster's places there. The frame is one that others share, if it can be."""
    members = clusters.members(number)
    longest = members.length.argmax()
    shared = max(((0, frame) for frame in _sampled_frames(clusters)), key=lambda at: len(members.at(*at)[0]))
    own = int(members.view[longest]), int(members.start[longest])
    eye, frame = shared if len(members.at(*shared)[0]) else own
    return eye, frame, members.xy[members.at(eye, frame)[1]]


def thumbnail(clusters: Clusters, number: int, shot: Shot, look: Look) -> np.ndarray:
    """RGB: the footage round a cluster's tracks, dim away from them, in a border of its colour."""
    eye, frame, places = _best_seen(clusters, number)
    picture = _small_picture(shot, look, ViewFrame(shot.views[eye], frame))
    places = places * picture.shape[1] / shot.size[0]
    size = np.array(THUMBNAIL_SIZE)
    low, high = np.percentile(places, (3, 97), axis=0)
    scale = 1 / max(*((high - low) * _MARGIN / size), 0.5)
    shift = size / 2 - scale * (low + high) / 2
    if scale < 1:
        picture = cv2.GaussianBlur(picture, None, 0.4 / scale)
    cut = cv2.warpAffine(picture, np.column_stack([scale * np.eye(2), shift]), THUMBNAIL_SIZE)
    light = np.full(cut.shape[:2], 0.3, np.float32)
    for place in np.rint(places * scale + shift).astype(int).tolist():
        cv2.circle(light, place, _GLOW, 1, cv2.FILLED)
    lit = (cut * cv2.GaussianBlur(light, None, 2)[..., None]).astype(np.uint8)
    colour = cluster_colours(clusters)[number].getRgb()[:3]
    inner = lit[_BORDER:-_BORDER, _BORDER:-_BORDER]
    return cv2.copyMakeBorder(inner, *[_BORDER] * 4, cv2.BORDER_CONSTANT, value=colour)
