"""The `crewlog` command. It is installed under a name of its own because our packages' names are generic."""

import os
import sys


def main() -> None:
    # A user's repository may have its own `api` or `ops`: let PYTHONPATH and the working folder come last.
    theirs = {os.path.realpath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
    sys.path.sort(key=lambda entry: os.path.realpath(entry) in theirs)

    from ops.cli import main as run

    run()


if __name__ == "__main__":
    main()
