"""Carrying the artist's clusters over to new tracks of the same shot."""

import numpy as np
from msgspec.structs import replace

from twinplate.core.segment.clusters import Clusters
from twinplate.core.segment.neighbours import nearest


def inherited(fresh: Clusters, old: Clusters) -> Clusters:
    """Each new track joins the cluster of the old tracks that it runs beside, so names and colours stay."""
    before = old.tracks.pictures()
    votes = np.zeros((len(fresh.tracks), len(old.sizes)), np.int32)
    every_other_point = fresh.tracks.age % 2 == 0
    for picture, points in fresh.tracks.pictures(every_other_point).items():
        if (others := before.get(picture)) is not None:
            beside = others[nearest(old.tracks.xy[others], fresh.tracks.xy[points], 1).ravel()]
            votes[fresh.tracks.owner[points], old.labels[old.tracks.owner[beside]]] += 1
    # Tracks in frames that had none before go with the rest of their own new cluster.
    by_cluster = np.zeros((len(fresh.sizes), len(old.sizes)))
    np.add.at(by_cluster, fresh.labels, votes)
    labels = np.where(votes.any(axis=1), votes.argmax(axis=1), by_cluster.argmax(axis=1)[fresh.labels])
    names = tuple((number, name) for number, name in old.names if number in labels)
    return replace(fresh, labels=labels.astype(np.int32), names=names)
