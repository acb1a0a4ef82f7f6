"""The command as a process."""

import atexit
import os
import sys

from streamcoref.cli import main


def launch() -> None:
    status: int | None = None

    @atexit.register  # first, so it runs after every other handler
    def skip_teardown() -> None:
        """Unloading torch's libraries takes half a second, and pages in 80 MB of them."""
        if status is not None:
            sys.stdout.flush()
            os._exit(status)

    status = main()
    sys.exit(status)


if __name__ == "__main__":
    launch()
