"""Each effect's matte in one picture."""

from __future__ import annotations

from twinplate.core.effects.bystanders import bystanders
from twinplate.core.effects.edges import whole_subject
from twinplate.core.effects.names import Effect
from twinplate.core.effects.outlines import reflection_outline, shadow_outline
from twinplate.core.effects.setting import placed_cast, setting_of
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.jobs.stages import stage


@stage
def effect_matte(inputs: Subjects, subject: str, at: ViewFrame, effect: Effect, strength: float) -> Matte | None:
    """It is solid. A `strength` above 1 is content with fainter evidence, and reaches farther."""
    if not (setting := setting_of(inputs, subject, at)):
        return None
    near = bystanders(inputs, subject, at)
    foreign = setting.flags(Matte.union([near.all, inputs.others(subject, at)]))
    match effect:
        case "edges":
            return setting.matte(whole_subject(setting, foreign, strength))
        case "shadow":
            return setting.matte(shadow_outline(setting, placed_cast(inputs, subject, at, effect), foreign, strength))
        case "reflection":
            return setting.matte(
                reflection_outline(setting, placed_cast(inputs, subject, at, effect), foreign, strength)
            )
        case "spray":
            return None
        case "occluders":
            return near.in_front
