"""What to run next. Export and the window take the same steps, and differ only in which picture comes first.

Any task could be called at once, since it makes what it lacks. Taking steps in order only keeps workers from
waiting for each other.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from twinplate.core.document.effect_masks import EffectMask
from twinplate.core.document.fill_groups import fill_groups, group_treatment
from twinplate.core.document.masks import Mask
from twinplate.core.document.model import Project
from twinplate.core.effects.mattes import PREPARATIONS
from twinplate.core.errors import notices
from twinplate.core.extent import ViewFrame, view_frames
from twinplate.core.fill.engines import ENGINES
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work
from twinplate.core.pipeline import previews
from twinplate.core.pipeline.fills import ProjectPlates, lock_on
from twinplate.core.pipeline.following import take_step, trail_steps
from twinplate.core.pipeline.footage import picture
from twinplate.core.pipeline.forecast import forecast
from twinplate.core.pipeline.mattes import MaskedSubjects, hole
from twinplate.core.pipeline.scene import Scene

BATCH_PIXELS = 200 * 1920 * 1080
"""An export prepares so many at a time, which the cache can keep until they are needed."""
SHORTEST_BATCH = 16
NOTABLE_INVENTION = 0.05
"""An export warns if it must invent this share of the hole."""
LIKELY_SOURCES = 14
"""So many frames on either side of those that are exported are prepared, if workers are idle."""
URGENT_LEAD = 12
"""What leads by so many frames is for the picture on screen, and goes before other jobs."""


class Step(NamedTuple):
    """Something to do for each picture: `function(work, at, *args)`."""

    title: str
    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    lead: float = 0
    """By how many frames it runs ahead of the finished fills, outwards from the playhead."""
    speed: float = 1
    """How many frames it covers for each of theirs."""
    eye_by_eye: bool = False
    """Whether the second eye's waits for the first's."""


CHECKING = Step("Checking fills", previews.untouched_fills, lead=10**9)
FINISHING = Step("Filling", previews.make_fill)


def matte_step(mask: Mask) -> Step:
    return Step("Following masks", previews.make_matte, (mask.id,), lead=18, speed=2)


def _read_ahead(work: Work, at: ViewFrame) -> None:
    if hole(work, at):
        picture(work, at)


def _prepare_effects(work: Work, at: ViewFrame, title: str, subjects: tuple[str, ...]) -> None:
    for subject in subjects:
        PREPARATIONS[title](MaskedSubjects(work), subject, at)


def _prepare(work: Work, at: ViewFrame, group: str, index: int) -> None:
    if not lock_on(work, at):
        plates = ProjectPlates(work, group)
        plates.engine.preparations[index].run(plates, at)


def needs_fill(project: Project) -> bool:
    return bool(fill_groups(project))


def steps_before_fill(project: Project) -> list[Step]:
    """In order."""
    steps = [
        Step(one.title, _prepare, (group, index), one.lead, eye_by_eye=one.eye_by_eye)
        for group in fill_groups(project)
        for index, one in enumerate(ENGINES[group_treatment(project, group).engine].preparations)
    ]
    return [Step("Reading frames", _read_ahead, lead=max((step.lead for step in steps), default=0) + 1), *steps]


def follow_masks(job: Job, scene: Scene, frames: Sequence[int]) -> None:
    """Run the trails that these frames need side by side, where frame by frame each would wait for the last."""
    job.run("Following edges", take_step, [(step,) for step in trail_steps(scene, frames)])


def prepare_effects(job: Job, scene: Scene, frames: Sequence[int]) -> None:
    """Make side by side what these frames' effects share, before anything asks for a matte of one."""
    subjects = tuple(sorted({mask.parent for mask in scene.project.masks_of(EffectMask) if mask.on}))
    pictures = view_frames(scene.shot.views, frames)
    for title in PREPARATIONS if subjects else ():
        job.run(title, _prepare_effects, [(at, title, subjects) for at in pictures])


def _calls_around(scene: Scene, frames: Sequence[int], steps: list[Step]) -> Iterator[tuple[Any, ...]]:
    """The steps for the frames beyond these. A fill looks backwards first, so these begin with what comes after."""
    shot = scene.shot
    after = range(frames[-1] + 1, min(frames[-1] + LIKELY_SOURCES + 1, shot.frames.stop))
    before = range(max(frames[0] - LIKELY_SOURCES, shot.frames.start), frames[0])
    for at in view_frames(shot.views, [*after, *before]):
        yield from ((step.function, at, *step.args) for step in steps)


def _prepare_fills(job: Job, scene: Scene, frames: Sequence[int], words: str) -> None:
    def run(step: Step) -> None:
        pictures = view_frames(scene.shot.views, frames)
        if step.eye_by_eye:
            pictures.sort(key=lambda at: scene.shot.views.index(at.view))
        job.run(step.title + words, step.function, [(at, *step.args) for at in pictures])

    *early, last = steps_before_fill(scene.project)
    with job.meanwhile(_calls_around(scene, frames, early)):
        for step in early:
            run(step)
        expected = forecast(job, scene, frames)  # By now it is cheap, and the longest step is still to come.
        if expected and expected.share >= NOTABLE_INVENTION:
            notices.warning(expected)
        run(last)


def batches(job: Job, scene: Scene, frames: Sequence[int], *, fills: bool) -> Iterator[tuple[str, Sequence[int]]]:
    """For export: the frames in runs that are ready to be finished, each with words that name it in a title."""
    frame_pixels = math.prod(scene.shot.size) * len(scene.shot.views)
    length = max(BATCH_PIXELS // frame_pixels, SHORTEST_BATCH)
    for start in range(0, len(frames), length):
        batch = frames[start : start + length]
        words = f" {batch[0]}-{batch[-1]}" if len(frames) > length else ""
        if fills and needs_fill(scene.project):
            _prepare_fills(job, scene, batch, words)
        yield words, batch


class Assignment(NamedTuple):
    step: Step
    at: ViewFrame
    urgent: bool = False


class Agenda:
    """For the window: the steps that each picture still waits for, taken outwards from the playhead.

    It keeps a byte for each, so that finding the nearest takes no time even in the longest shot.
    """

    def __init__(self, views: Sequence[str], frames: range) -> None:
        self._views = views
        self._frames = frames
        self._waiting: dict[Step, bytearray] = {}

    def add(self, step: Step, views: Iterable[str], frames: range) -> None:
        """The frames must be the shot's."""
        eyes = len(self._views)
        flags = self._waiting.setdefault(step, bytearray(len(self._frames) * eyes))
        for view in views if frames else ():
            first = self._index(ViewFrame(view, frames[0]))
            last = self._index(ViewFrame(view, frames[-1]))
            flags[first : last + 1 : frames.step * eyes] = bytes([True]) * len(frames)

    def discard(self, steps: Iterable[Step], at: ViewFrame) -> None:
        for step in self._waiting.keys() & steps:
            self._waiting[step][self._index(at)] = False

    def drop(self, step: Step) -> None:
        self._waiting.pop(step, None)

    def count(self, step: Step) -> int:
        return self._waiting[step].count(True) if step in self._waiting else 0

    def take(self, playhead: int, span: range, paused: Collection[Step] = ()) -> Assignment | None:
        """The most pressing, which is then no longer waited for. Frames outside `span` come after those in it."""

        def rank(step: Step, at: ViewFrame) -> float:
            if step == FINISHING and at.frame == playhead:
                return -URGENT_LEAD
            distance = abs(at.frame - playhead) + (at.frame not in span) * len(span)
            return distance / step.speed - step.lead

        going = [step for step in self._waiting if step not in paused]
        choices = [(step, at) for step in going for at in self._nearest(step, playhead, span)]
        if not choices:
            return None
        step, at = min(choices, key=lambda choice: rank(*choice))
        self.discard([step], at)
        return Assignment(step, at, rank(step, at) <= -URGENT_LEAD)

    def _index(self, at: ViewFrame) -> int:
        return (at.frame - self._frames.start) * len(self._views) + self._views.index(at.view)

    def _nearest(self, step: Step, playhead: int, span: range) -> Iterator[ViewFrame]:
        """On each side of the playhead, within the span and in the whole shot."""
        flags = self._waiting[step]
        eyes = len(self._views)
        here, start, stop = ((frame - self._frames.start) * eyes for frame in (playhead, span.start, span.stop))
        for low, high in ((start, stop), (0, len(flags))):
            for index in (flags.find(True, max(here, low), high), flags.rfind(True, low, min(here, high))):
                if index >= 0:
                    first_eye = flags.find(True, index - index % eyes)
                    yield ViewFrame(self._views[first_eye % eyes], self._frames[index // eyes])
