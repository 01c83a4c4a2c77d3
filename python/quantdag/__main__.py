"""The `quantdag` command. It runs inside Python, so that a pipeline file can name Python code."""

import os
import signal
import sys

from quantdag import _engine


def main() -> int:
    # Python's own handler would act only once the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # What a node prints must not mix with the results, which the engine writes by itself.
    sys.stdout = sys.stderr
    again = [sys.executable, os.path.abspath(sys.argv[0])]
    return _engine.command_line(again, ["quantdag", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
