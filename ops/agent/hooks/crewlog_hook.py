"""The program that Claude Code runs: `python -I -S crewlog_hook.py CLAUDE_PID`, with a payload on standard input.

Those flags keep PYTHONPATH, the working folder and site-packages off the path, so only our `ops` can be found.
"""

import os
import sys


def main() -> None:
    try:
        sys.path.append(__file__.rsplit(os.sep, 4)[0])
        from ops.agent.hooks.hook import run

        run(sys.stdin.buffer.read(), int(sys.argv[1]))
    finally:
        os._exit(0)  # whatever went wrong, Claude Code would show it or block the agent over it


if __name__ == "__main__":
    main()
