"""How many clicks an ideal artist needs to isolate an object, by each affinity.

    python benchmarks/clicks.py FOLDER

FOLDER holds clips that each have frames/ and masks/, as DAVIS does. A split is one click, and so is
each cluster that is merged in. The goal is an F-measure of 0.9 over the tracks, where a track
belongs to the object if most of its points lie on the mask.
"""

import statistics
import sys
from pathlib import Path

import twinplate
from twinplate.core.segment.ideal_artist import isolate, on_object
from twinplate.core.segment.methods import clusters_of

GOAL = 0.9
AFFINITIES = ("auto", "thesis")


def main(folder: Path) -> None:
    clicks = {affinity: [] for affinity in AFFINITIES}
    print(f"{'':16}{'tracks':>8}" + "".join(f"{affinity:>24}" for affinity in AFFINITIES))
    for masks in sorted(folder.glob("*/masks")):
        tracks = twinplate.track(masks.with_name("frames"))
        row = f"{masks.parent.name:16}{len(tracks):8}"
        for affinity in AFFINITIES:
            clusters = clusters_of(tracks, affinity)
            best = isolate(clusters, on_object(clusters.tracks, twinplate.open_shot(masks)), GOAL)
            clicks[affinity].append(best.clicks if best.score >= GOAL else float("inf"))
            row += f"{best.clicks if best.score >= GOAL else 'never':>15} (F {best.score:.2f})"
        print(row, flush=True)
    print(f"{'median':24}" + "".join(f"{statistics.median(counts):15}{'':9}" for counts in clicks.values()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
