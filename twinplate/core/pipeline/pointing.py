"""The matte of the object that the artist pointed at in one picture."""

from twinplate.core.document.drawn_mask import Method
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.jobs.tasks import Work
from twinplate.core.pipeline.following import plate, plates_around, sam_model
from twinplate.core.pipeline.footage import extent
from twinplate.core.roto import edges, pointing
from twinplate.core.roto.strokes import Prompt


def load_sam(work: Work) -> None:
    model = sam_model(work)
    from twinplate.core.roto.sam import network

    network.load(model)


def pointed_at(work: Work, at: ViewFrame, prompt: Prompt, method: Method) -> Matte | None:
    """By SAM if that is the method, and otherwise with no model. None if nothing stands out there."""
    here = plate(work, at)
    if method == "sam":
        model = sam_model(work)
        from twinplate.core.roto.sam import network

        return edges.matte_of(network.prompted(model, here, prompt), here)
    earlier, later = (plates_around(work, at, way, pointing.TUNING.distances) for way in (-1, 1))
    other_eyes = [plate(work, eye) for eye in extent(work).other_eyes(at)]
    return edges.matte_of(pointing.found(here, prompt, pointing.Surroundings(earlier, later, other_eyes)), here)
