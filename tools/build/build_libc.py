#!/usr/bin/env python3
"""Builds the tile's C library from newlib's sources and those in src/cc/libc.

    build_libc.py headers NEWLIB.tar.xz FOLDER STAMP    unpacks newlib, and its headers as include/
    build_libc.py compile IPUSIM-CC SOURCES FOLDER STAMP    compiles everything to assembly
    build_libc.py archive IPUSIM SOURCES FOLDER LIBC.A    assembles that into the library
"""
import os
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator, NamedTuple

NEWLIB_FOLDERS = ("libc/include/", "libc/ctype/", "libc/errno/", "libc/locale/", "libc/reent/",
                  "libc/search/", "libc/stdio/", "libc/stdlib/", "libc/string/", "libc/misc/",
                  "libm/common/", "libm/math/")
COMMON_FLAGS = ["-O2", "-w", "-std=gnu2x", "-fno-builtin", "-fno-strict-aliasing", "-fwrapv",
                "-ffp-contract=off", "-D_GNU_SOURCE"]
# Newlib's wrappers only set errno, so its inner functions take their names.
INNER_FUNCTIONS = ("acos acosh asin atan2 atanh cosh exp fmod hypot j0 j1 jn log log10 pow "
                   "remainder sinh sqrt y0 y1 yn").split()
NEWLIB_FLAGS = [f"-D__ieee754_{name}{kind}={name}{kind}"
                for name in INNER_FUNCTIONS for kind in ("", "f")]
NEWLIB_FLAGS += ["-D__ieee754_lgamma_r=lgamma_r", "-D__ieee754_lgammaf_r=lgammaf_r", "-std=gnu11",
                 "-D_IEEE_LIBM", "-DWANT_ERRNO=0", "-D_COMPILING_NEWLIB"]


class Unit(NamedTuple):
    """Sources that are compiled together, and become one member of the library."""
    name: str
    sources: list[Path]
    flags: list[str]


def read_units(sources: Path, newlib: Path) -> Iterator[Unit]:
    """The head of units.txt explains it."""
    folder, flags, members = sources, COMMON_FLAGS, set[str]()
    for line in (sources / "units.txt").read_text().splitlines():
        words = line.split("#")[0].split()
        if words and words[0].endswith(":"):
            is_own = words[0] == "own:"
            folder = sources if is_own else newlib / words[0][:-1]
            flags = COMMON_FLAGS + ([] if is_own else NEWLIB_FLAGS) + words[1:]
            flags += [] if is_own else [f"-I{newlib}/libm/common"]
            continue
        for word in words:
            names = [name if "." in name else name + ".c" for name in word.split("+")]
            member = Path(names[0]).stem
            while member in members:
                member += "_"
            members.add(member)
            yield Unit(member, [folder / name for name in names], flags)


def unpack(archive: Path, folder: Path) -> None:
    for old in ("newlib", "include"):
        shutil.rmtree(folder / old, ignore_errors=True)
    with tarfile.open(archive) as tar:
        for member in tar:
            name = member.name.partition("/newlib/")[2]
            contents = tar.extractfile(member) if name.startswith(NEWLIB_FOLDERS) else None
            if contents and ".." not in name:
                is_header = name.startswith("libc/include/")
                path = folder / name[len("libc/"):] if is_header else folder / "newlib" / name
                path.parent.mkdir(parents=True, exist_ok=True)
                # This header has no guard, which sources that are compiled together need.
                guard = b"#pragma once\n" if path.name == "fdlibm.h" else b""
                path.write_bytes(guard + contents.read())


def compile_unit(compiler: Path, unit: Unit, folder: Path) -> bool:
    source = unit.sources[0]
    if len(unit.sources) > 1:
        source = folder / f"{unit.name}.c"
        source.write_text("".join(f'#include "{path.resolve()}"\n' for path in unit.sources))
    command = [str(compiler), str(source), "-o", str(folder / f"{unit.name}.s"), *unit.flags]
    return subprocess.run(command, check=False).returncode == 0


def compile_all(compiler: Path, sources: Path, folder: Path) -> bool:
    assembly = folder / "assembly"
    shutil.rmtree(assembly, ignore_errors=True)
    assembly.mkdir()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        units = read_units(sources, folder / "newlib")
        return all(list(pool.map(lambda unit: compile_unit(compiler, unit, assembly), units)))


def archive_all(ipusim: Path, sources: Path, folder: Path, library: Path) -> bool:
    members = sorted(sources.glob("*.s")) + sorted((folder / "assembly").glob("*.s"))
    command = [str(ipusim), "cc", *map(str, members), "-o", str(library)]
    return subprocess.run(command, check=False).returncode == 0


def main() -> int:
    step, paths = sys.argv[1], [Path(word).absolute() for word in sys.argv[2:]]
    if step == "archive":
        return 0 if archive_all(*paths) else 1
    if step == "headers":
        unpack(paths[0], paths[1])
    elif not compile_all(paths[0], paths[1], paths[2]):
        return 1
    paths[-1].touch()
    return 0


if __name__ == "__main__":
    sys.exit(main())
