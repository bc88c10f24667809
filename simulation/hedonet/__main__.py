"""``python -m hedonet`` is the ``hedonet`` command."""

import sys

from hedonet.cli import launch

if __name__ == "__main__":
    sys.exit(launch())
