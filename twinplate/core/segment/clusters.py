"""The artist's cut through the tree. Splitting, merging and moving only relabel tracks."""

from collections.abc import Collection
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from twinplate.core.errors import Fault
from twinplate.core.motion.poses import Fit, fit_motion
from twinplate.core.motion.tracks import Tracks, groups
from twinplate.core.segment.tree import Tree

Affinity = Literal["auto", "thesis"]
_MOST_CLUSTERS = 2**20
"""Arrays are indexed by cluster number, so a file may not name a larger one."""


class Click(NamedTuple):
    """The artist's word that a track is on a cluster's object, or is not."""

    track: int
    number: int
    on: bool


def _holding(clicks: tuple[Click, ...], labels: np.ndarray) -> tuple[Click, ...]:
    return tuple(one for one in clicks if one.number in labels and (labels[one.track] == one.number) == one.on)


class Clusters(Struct, frozen=True, eq=False, dict=True, forbid_unknown_fields=True):
    """A shot's tracks, their tree, and the cluster that each track is in."""

    tracks: Tracks
    tree: Tree
    labels: np.ndarray
    """Per track. A cluster keeps its number, and so its colour, for as long as it exists."""
    names: tuple[tuple[int, str], ...] = ()
    """Those that the artist gave, by number."""
    clicks: tuple[Click, ...] = ()
    """Later ones respect these. One goes when another edit contradicts it."""

    def __post_init__(self) -> None:
        fits = self.labels.shape == self.tree.leaf.shape == (len(self.tracks),) and self.labels.dtype.kind == "i"
        if not (fits and len(self.labels) and 0 <= self.labels.min() <= self.labels.max() < _MOST_CLUSTERS):
            raise ValueError("there must be one label and one leaf for each track")
        if not all(0 <= click.track < len(self.labels) for click in self.clicks):
            raise ValueError("a click is on a track that is not there")

    @cached_property
    def sizes(self) -> np.ndarray:
        """By number."""
        return np.bincount(self.labels)

    @cached_property
    def numbers(self) -> list[int]:
        return np.flatnonzero(self.sizes).tolist()

    @cached_property
    def isolated(self) -> set[int]:
        """The numbers of those whose object the artist has clicked."""
        return {click.number for click in self.clicks if click.on}

    @property
    def spare_number(self) -> int:
        return min(set(range(len(self.numbers) + 1)) - set(self.numbers))

    def name(self, number: int) -> str:
        return dict(self.names).get(number) or f"Cluster {number + 1}"

    def find(self, text: str) -> int:
        """The cluster with this name, or with this number on its marker."""
        for number in self.numbers:
            if text.strip().casefold() in (self.name(number).casefold(), str(number + 1)):
                return number
        raise Fault(f"There is no cluster called '{text}', only {', '.join(map(self.name, self.numbers))}.")

    def members(self, number: int) -> Tracks:
        return self.tracks.select(self.labels == number)

    def fit(self, number: int, frames: range) -> Fit:
        """A cluster's motion."""
        return fit_motion(self.members(number), frames, self.tracks)

    def _relabelled(self, labels: np.ndarray) -> Clusters:
        if np.array_equal(labels, self.labels):
            return self
        names = tuple((number, name) for number, name in self.names if number in labels)
        return replace(self, labels=labels.astype(np.int32), names=names, clicks=_holding(self.clicks, labels))

    def with_click(self, click: Click) -> Clusters:
        """Remembering one that the labels already obey."""
        return self if click in self.clicks else replace(self, clicks=_holding((*self.clicks, click), self.labels))

    def clicked(self, number: int | None, *, on: bool) -> list[int]:
        """The tracks that were said to be on a cluster's object, or off it."""
        return [click.track for click in self.clicks if click.number == number and click.on == on]

    def track_near(self, view: int, frame: int, place: np.ndarray) -> int | None:
        """The nearest to a pixel, if the picture has any."""
        alive, points = self.tracks.at(view, frame)
        return int(alive[np.hypot(*(self.tracks.xy[points] - place).T).argmin()]) if len(alive) else None

    def renamed(self, number: int, name: str) -> Clusters:
        names = dict(self.names) | {number: name}
        return replace(self, names=tuple(sorted(names.items())))

    def offshoot(self, number: int) -> np.ndarray:
        """Per track, whether splitting this cluster would move it to a new one: the smaller side does."""
        members = self.labels == number
        sides = [members & self.tree.under(child) for child in self.tree.children(self.tree.fork(members))]
        return min(sides, key=np.count_nonzero, default=np.zeros_like(members))

    def split(self, number: int) -> Clusters:
        """In two along the tree, in both eyes and over its whole life. A single leaf stays whole."""
        return self.moved(self.offshoot(number), self.spare_number)

    def moved(self, tracks: np.ndarray, number: int) -> Clusters:
        """With some tracks, given by index or by flags, in another cluster or a new one."""
        labels = self.labels.copy()
        labels[tracks] = number
        return self._relabelled(labels)

    def merged(self, numbers: Collection[int]) -> Clusters:
        """As one, which takes the place of one with a name, or else of the largest."""
        kept = max(numbers, key=lambda number: (number in dict(self.names), self.sizes[number]))
        return self.moved(np.isin(self.labels, list(numbers)), kept)

    def cut(self, count: int) -> Clusters:
        """The tree's own cut into so many. Each cluster's number and name go to the one that is most like it."""
        fresh = self.tree.labels(count)
        overlap = np.zeros((fresh.max() + 1, len(self.sizes)))
        np.add.at(overlap, (fresh, self.labels), 1)
        largest_first = np.argsort(-overlap, axis=None)[: np.count_nonzero(overlap)]
        numbers = np.full(len(overlap), -1)
        for new, old in zip(*np.unravel_index(largest_first, overlap.shape), strict=True):
            if numbers[new] < 0 and old not in numbers:
                numbers[new] = old
        unmatched = numbers < 0
        unused = np.setdiff1d(np.arange(len(numbers) + len(self.sizes)), self.numbers)
        numbers[unmatched] = unused[: unmatched.sum()]
        return self._relabelled(numbers[fresh])

    def centroids(self, view: int, frame: int) -> dict[int, np.ndarray]:
        """The pixel at which to mark each cluster in a picture: its track nearest to the mean, so never in thin air."""
        alive, points = self.tracks.at(view, frame)
        marks = {}
        for number, members in groups(self.labels[alive]).items():
            places = self.tracks.xy[points[members]]
            off_centre = ((places - places.mean(axis=0)) ** 2).sum(axis=1)
            marks[number] = places[off_centre.argmin()]
        return marks
