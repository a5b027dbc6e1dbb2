"""Each effect's matte in one picture."""

from typing import get_args

from twinplate.core.effects.bystanders import bystanders
from twinplate.core.effects.edges import whole_subject
from twinplate.core.effects.figures import travel_of
from twinplate.core.effects.ground import measure_ahead, pace_of
from twinplate.core.effects.moving_along import moving_along
from twinplate.core.effects.names import Effect
from twinplate.core.effects.outlines import reflection_outline, shadow_outline, solid_things, with_tips
from twinplate.core.effects.scenery import passing
from twinplate.core.effects.search import fit_ahead, look_ahead
from twinplate.core.effects.setting import setting_of
from twinplate.core.effects.spray import spray_outline
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.jobs.stages import stage

PREPARATIONS = {"Measuring the ground": measure_ahead, "Comparing frames": look_ahead, "Finding shadows": fit_ahead}
"""What many pictures' mattes share, in order, so that workers can make it side by side."""


@stage
def effect_mattes(inputs: Subjects, subject: str, at: ViewFrame, strength: float) -> dict[Effect, Matte | None]:
    """They are solid. A `strength` above 1 is content with fainter evidence, and reaches farther."""
    if not (setting := setting_of(inputs, subject, at)):
        return dict.fromkeys(get_args(Effect))
    pace = pace_of(inputs, subject, at)
    near = bystanders(inputs, subject, at, setting, pace)
    foreign = near.all | setting.others | passing(inputs, subject, at, setting)
    no_cast = foreign | solid_things(setting)
    reflection = reflection_outline(setting, no_cast, strength)
    shadow = shadow_outline(setting, no_cast, strength)
    spray = spray_outline(setting, pace, foreign | near.ghosts | reflection, strength)
    travel = travel_of(inputs, subject, at)
    along = moving_along(inputs, subject, at, setting, travel, shadow | reflection | spray)
    shadow = with_tips(setting, shadow, along) & ~foreign
    return {
        "edges": setting.matte(whole_subject(setting, travel, along & ~shadow, foreign, strength)),
        "shadow": setting.matte(shadow),
        "reflection": setting.matte(reflection),
        "spray": setting.matte(spray),
        "occluders": setting.matte(near.in_front),
    }
