"""The command line. Its entry point imports next to nothing, so that Ctrl-C is in hand from the start."""

import signal
import sys


def main() -> None:
    """Run the `twinplate` command. Whenever Ctrl-C comes, it ends with one word and no traceback."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    def unraisable(report: sys.UnraisableHookArgs) -> None:
        """Python drops what a finaliser raises, and every import runs some. So the interrupt is made again."""
        if interrupted:
            import threading

            threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
        else:
            sys.__unraisablehook__(report)

    try:
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # As it is for a job in the background.
            signal.signal(signal.SIGINT, interrupt)
        sys.unraisablehook = unraisable
        from twinplate.app.cli import commands

        commands.main()
    except KeyboardInterrupt, Exception:  # A library that is stopped while it loads raises an error of its own.
        if not interrupted:
            raise
        sys.exit("\nAborted!")
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Only tidying is left.
