"""The inventor that a project has chosen."""

from twinplate.core.fill.invention.inventor import Guider, by_structure
from twinplate.core.fill.invention.lama import Network
from twinplate.core.jobs.tasks import Work, fact
from twinplate.core.pipeline.scene import Scene


@fact
def _network(scene: Scene) -> Network | None:
    return Network.of(scene.project.fill.inventor)


def guider(work: Work) -> Guider:
    """Only what asks is made again when the choice changes."""
    network = _network(work)
    return network.guide if network else by_structure
