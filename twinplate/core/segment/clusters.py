"""The artist's cut through the tree. Splitting and merging only relabel tracks."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from twinplate.core.errors import Fault
from twinplate.core.motion.tracks import Tracks
from twinplate.core.segment.tree import Tree


class Clusters(Struct, frozen=True, eq=False, dict=True, forbid_unknown_fields=True):
    """A shot's tracks, their tree, and the cluster that each track is in."""

    tracks: Tracks
    tree: Tree
    labels: np.ndarray
    """Per track. A cluster keeps its number, and so its colour, for as long as it exists."""

    def __post_init__(self) -> None:
        if not (self.labels.shape == self.tree.leaf.shape == (len(self.tracks),) and self.labels.dtype.kind == "i"):
            raise ValueError("there must be one label and one leaf for each track")

    @classmethod
    def first_cut(cls, tracks: Tracks, tree: Tree) -> Clusters:
        return cls(tracks, tree, np.zeros(len(tracks), np.int32)).split(0)

    @cached_property
    def numbers(self) -> list[int]:
        return np.unique(self.labels).tolist()

    def name(self, number: int) -> str:
        return f"Cluster {number + 1}"

    def find(self, text: str) -> int:
        """The cluster with this name. "3" will do for "Cluster 3"."""
        for number in self.numbers:
            if text.strip().casefold() in (self.name(number).casefold(), str(number + 1)):
                return number
        raise Fault(f"There is no cluster called '{text}', only {', '.join(map(self.name, self.numbers))}.")

    def members(self, number: int) -> Tracks:
        return self.tracks.select(self.labels == number)

    def offshoot(self, number: int) -> np.ndarray:
        """Per track, whether splitting this cluster would move it to a new one: the smaller side does."""
        members = self.labels == number
        sides = [members & self.tree.under(child) for child in self.tree.children(self.tree.fork(members))]
        return min(sides, key=np.count_nonzero, default=np.zeros_like(members))

    def split(self, number: int) -> Clusters:
        """In two along the tree, in both eyes and over its whole life. A single leaf stays whole."""
        leaving = self.offshoot(number)
        return replace(self, labels=np.where(leaving, self.numbers[-1] + 1, self.labels)) if leaving.any() else self

    def merged(self, numbers: Collection[int]) -> Clusters:
        """As one, under the number of the largest."""
        members = np.isin(self.labels, list(numbers))
        return replace(self, labels=np.where(members, int(np.bincount(self.labels[members]).argmax()), self.labels))

    def centroids(self, view: int, frame: int) -> dict[int, np.ndarray]:
        """Where to mark each cluster in one picture: on its track nearest to the mean, so never in thin air."""
        alive, points = self.tracks.at(view, frame)
        places, labels, marks = self.tracks.points[points, :2], self.labels[alive], {}
        for number in np.unique(labels).tolist():
            own = places[labels == number]
            marks[number] = own[np.argmin(((own - own.mean(axis=0)) ** 2).sum(axis=1))]
        return marks
