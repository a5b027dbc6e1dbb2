"""What the server that workers are forked from does once for them all. Nothing else imports this."""

import gc
from importlib import import_module

from twinplate.core.jobs.version import code_version

gc.disable()  # Importing makes many objects, and no garbage.
import_module("twinplate.core.export.render")
code_version()
gc.enable()
