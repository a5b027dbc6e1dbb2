"""The clicks of an artist who knows which tracks belong to an object. It drives the demo and measures trees."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from twinplate.core.geometry import values_at
from twinplate.core.media.shot import Shot
from twinplate.core.motion.tracks import Tracks
from twinplate.core.segment.clusters import Click, Clusters
from twinplate.core.segment.isolating import corrected, started
from twinplate.core.segment.lookalikes import ties_of


class Isolation(NamedTuple):
    clusters: Clusters
    number: int
    """The cluster that is the object."""
    clicks: int
    score: float
    """Its F-measure over the tracks."""


def _best_union(clusters: Clusters, wanted: np.ndarray, splits: int, goal: float) -> Isolation:
    """Merge the purest clusters for as long as it helps; a merge is one click."""
    sizes = np.bincount(clusters.labels)
    hits = np.bincount(clusters.labels, wanted)
    purest_first = np.argsort(-hits / np.maximum(sizes, 1), kind="stable").tolist()
    chosen: list[int] = []

    def score(numbers: list[int]) -> float:
        return float(2 * hits[numbers].sum() / (sizes[numbers].sum() + wanted.sum()))

    while score(chosen) < goal:
        others = [number for number in purest_first if number not in chosen]
        best = max(others, key=lambda number: score([*chosen, number]), default=None)
        if best is None or (chosen and score([*chosen, best]) <= score(chosen)):
            break
        chosen.append(best)
    merged = clusters.merged(chosen)
    largest = max(chosen, key=lambda number: sizes[number])
    number = int(merged.labels[clusters.labels == largest][0])
    return Isolation(merged, number, clicks=splits + len(chosen) - 1, score=score(chosen))


def _impurity(clusters: Clusters, wanted: np.ndarray) -> np.ndarray:
    """Per cluster, its Gini impurity times its size."""
    sizes = np.bincount(clusters.labels)
    hits = np.bincount(clusters.labels, wanted)
    return hits * (sizes - hits) / np.maximum(sizes, 1)


def isolate(clusters: Clusters, wanted: np.ndarray, goal: float = 0.9, most_splits: int = 30) -> Isolation:
    """Split the most mixed cluster until merges can reach the goal; return the cheapest way, or the best try.

    `wanted` is true for each track of the object, and `goal` is an F-measure.
    """
    tries = []
    for splits in range(most_splits + 1):
        tries.append(_best_union(clusters, wanted, splits, goal))
        impurity = _impurity(clusters, wanted)
        mixed = (int(number) for number in np.argsort(-impurity) if impurity[number] > 0)
        number = next((number for number in mixed if clusters.offshoot(number).any()), None)
        if number is None or any(one.score >= goal and one.clicks <= splits + 1 for one in tries):
            break
        clusters = clusters.split(number)
    return min(tries, key=lambda one: (-min(one.score, goal), one.clicks))


def on_object(tracks: Tracks, mattes: Shot) -> np.ndarray:
    """Per track, whether it spends most of its life on the white of the mattes."""
    hits = np.zeros(len(tracks))
    for index, view in enumerate(mattes.views):
        for frame in mattes.frames:
            alive, points = tracks.at(index, frame)
            hits[alive] += values_at(mattes.read(view, frame)[..., 0], tracks.xy[points]) > 127
    return hits > tracks.length / 2


def _heart_of_the_error(tracks: Tracks, chosen: np.ndarray, wanted: np.ndarray) -> int:
    """The track in the middle of the largest patch, in any picture, of whichever mistake is the more common."""
    wrong = max(wanted & ~chosen, chosen & ~wanted, key=np.count_nonzero)
    hearts = []
    for points in tracks.pictures().values():
        is_wrong = wrong[tracks.owner[points]]
        if is_wrong.any():
            places = tracks.xy[points[is_wrong]]
            room, _ = KDTree(tracks.xy[points[~is_wrong]]).query(places)
            company = KDTree(places).query_ball_point(places, room, return_length=True)
            hearts.append((company.max(), len(places), int(tracks.owner[points[is_wrong][company.argmax()]])))
    return max(hearts)[-1]


def click_on(clusters: Clusters, wanted: np.ndarray, goal: float = 0.9, most_clicks: int = 10) -> Isolation:
    """Click the object, and then the plainest mistake, until the goal is reached. No click is tried and taken back."""
    if not wanted.any():
        return Isolation(clusters, clusters.spare_number, clicks=0, score=0)
    ties = ties_of(clusters.tracks)
    clusters, number = started(clusters, ties, _heart_of_the_error(clusters.tracks, np.zeros_like(wanted), wanted))
    for clicks in itertools.count(1):
        chosen = clusters.labels == number
        score = float(2 * (chosen & wanted).sum() / (chosen.sum() + wanted.sum()))
        if score >= goal or clicks == most_clicks:
            break
        track = _heart_of_the_error(clusters.tracks, chosen, wanted)
        clusters = corrected(clusters, ties, Click(track, number, on=bool(wanted[track])))
    return Isolation(clusters, number, clicks, score)
