#!/usr/bin/env python3
"""Makes PREFIX/include/ipusim/tile, a folder in release 1, a link to the installed tile headers."""
import argparse
import os
import sys
from pathlib import Path

OF_RELEASE_1 = {"arch", "arch/gc_tile_defines.h", "poplar", "poplar/AvailableVTypes.h",
                "poplar/StackSizeDefs.hpp", "poplar/TileConstants.hpp"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("link", type=Path)
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    link = Path(os.environ.get("DESTDIR", "") + str(given.link))
    if link.is_symlink():
        link.unlink()
    elif link.is_dir():
        held = sorted(link.rglob("*"), reverse=True)
        if any(path.relative_to(link).as_posix() not in OF_RELEASE_1 for path in held):
            print(f"{link} holds files that ipusim did not install, so it stays as it is. "
                  f"The present tile headers are in {given.folder}.", file=sys.stderr)
            return
        for path in [*held, link]:
            if path.is_dir():
                path.rmdir()
            else:
                path.unlink()
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(os.path.relpath(given.folder, given.link.parent))


if __name__ == "__main__":
    main()
