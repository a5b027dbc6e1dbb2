"""How many clicks an ideal artist needs to give an object a cluster of its own.

    python benchmarks/clicks.py FOLDER

FOLDER holds clips that each have frames/ and masks/, as DAVIS does; in stereo both have left/ and right/.
The first column counts the clicks of the Isolate tool: one on the object, and then one in the middle of the
plainest mistake each time. The others count splits, and clusters that are merged in, in each affinity's tree.
The goal is an F-measure of 0.9 over the tracks, where a track belongs to the object if most of its points lie on
the mask.
"""

import math
import statistics
import sys
from pathlib import Path

import twinplate
from twinplate.core.segment.ideal_artist import click_on, isolate, on_object
from twinplate.core.segment.methods import clusters_of

GOAL = 0.9
WAYS = {"clicking": ("auto", click_on), "splitting auto": ("auto", isolate), "splitting thesis": ("thesis", isolate)}


def main(folder: Path) -> None:
    clicks = {way: [] for way in WAYS}
    print(f"{'':16}{'tracks':>8}" + "".join(f"{way:>24}" for way in WAYS))
    for masks in sorted(folder.glob("*/masks")):
        tracks = twinplate.track(masks.with_name("frames"))
        by_affinity = {affinity: clusters_of(tracks, affinity) for affinity in ("auto", "thesis")}
        row = f"{masks.parent.name:16}{len(tracks):8}"
        for way, (affinity, artist) in WAYS.items():
            clusters = by_affinity[affinity]
            best = artist(clusters, on_object(clusters.tracks, twinplate.open_shot(masks)), GOAL)
            clicks[way].append(best.clicks if best.score >= GOAL else math.inf)
            row += f"{best.clicks if best.score >= GOAL else 'never':>15} (F {best.score:.2f})"
        print(row, flush=True)
    for name, summary in (("median", statistics.median), ("most", max)):
        print(f"{name:24}" + "".join(f"{summary(counts):15}{'':9}" for counts in clicks.values()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
