"""`python -m twinplate`."""

from twinplate.app.cli.commands import main

if __name__ == "__main__":
    main()
