"""Clean frames in another format than their shot."""

import numpy as np
import pytest
from footage import pan, quantised, square, write_image, write_sequence

import twinplate
from twinplate import Project, open_shot
from twinplate.core.document.clean_frames import read_clean_frame
from twinplate.core.document.model import CleanFrame
from twinplate.core.export.stills import write_for_painting
from twinplate.core.extent import ViewFrame
from twinplate.core.media.pixels import to_float
from twinplate.core.pipeline.scene import Scene

COLOUR = pan(1, dtype="float32")[0]
ALPHA = np.where(square(), 0.5, 1).astype(np.float32)[..., None]
TRANSLUCENT = {"png": quantised(np.dstack([COLOUR, ALPHA]), "uint16"), "exr": np.dstack([COLOUR * ALPHA, ALPHA])}
"""One picture, as each format holds it."""


@pytest.mark.parametrize("shot_format", TRANSLUCENT)
@pytest.mark.parametrize("painted_format", TRANSLUCENT)
def test_a_clean_frame_takes_the_shots_kind_of_alpha(tmp_path, shot_format, painted_format):
    write_sequence(tmp_path / f"in/{{}}.{shot_format}", [TRANSLUCENT[shot_format]] * 2)
    shot = open_shot(tmp_path / "in")
    brought = write_image(tmp_path / f"brought.{painted_format}", TRANSLUCENT[painted_format])
    sent = tmp_path / f"sent.{painted_format}"
    scene = Scene(Project(shot.footage))
    with twinplate.Runner().job(scene) as job:
        write_for_painting(job, scene, ViewFrame("main", 1001), sent)
    for file in (brought, sent):
        values = read_clean_frame(CleanFrame("main", 1001, str(file)), shot)
        assert np.allclose(values, to_float(TRANSLUCENT[shot_format]), atol=1e-4)
