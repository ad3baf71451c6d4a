"""The `sworn` command."""

import signal
import sys

from . import _native, _nvrtc


def main() -> int:
    # The command explains a Ctrl-C itself, and then dies of it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _nvrtc.load()
    return _native.main(["sworn", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
