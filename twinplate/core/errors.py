"""What the user is told."""

import logging

notices = logging.getLogger("twinplate")
"""Things worth knowing that stop nothing. The command line prints them and the window shows them."""


class Fault(Exception):
    """Something the user can put right. The message is a sentence that names the file and the cause."""


class Untrackable(Fault):
    """The shot gives the tracker nothing to work with."""


class WhichEye(Fault):
    """A mask for a stereo shot does not say which eye it is for."""


class NothingToCopy(Fault):
    def __str__(self) -> str:
        return f"The mask covers all of frame {self.args[0]}, and no other frame shows what is under it."


class Cancelled(Exception):
    """The job was stopped on purpose."""


class CacheMiss(Exception):
    """A value is gone from the cache, or is damaged."""

    def __init__(self, digest: str) -> None:
        super().__init__(digest)
        self.digest = digest
