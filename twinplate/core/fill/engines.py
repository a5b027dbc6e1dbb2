"""The one table of engines, by the names that projects, commands and scripts give them."""

from twinplate.core.fill.auto.engine import AUTO
from twinplate.core.fill.exemplar.engine import EXEMPLAR
from twinplate.core.fill.planar.engine import PLANAR

ENGINES = {"auto": AUTO, "exemplar": EXEMPLAR, "planar": PLANAR}
