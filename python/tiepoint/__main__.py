"""The `tiepoint` command: hands the process over to the program inside the package."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).parent / "bin" / "tiepoint", ["tiepoint", *sys.argv[1:]])


if __name__ == "__main__":
    main()
