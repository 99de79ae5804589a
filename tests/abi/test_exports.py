"""Holds the library to its promised ABI: exports/NAME.txt lists the functions of ipusim/NAME.h.

After adding a function, run this file as a script to extend the lists. It never shortens one.
"""
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
HEADERS = sorted((HERE.parent.parent / "include" / "ipusim").glob("*.h"))
HOW = "run tests/abi/test_exports.py as a script to list new functions; none may ever be removed"


def declared(header):
    text = re.sub(r"/\*.*?\*/|^#.*?$", "", header.read_text(), flags=re.S | re.M)
    return set(re.findall(r"IPUSIM_API[^;(]*?(\w+)\s*\(", text))


def list_of(header):
    return HERE / "exports" / f"{header.stem}.txt"


def promised(path):
    return set(path.read_text().split()) if path.exists() else set()


def library_facts(*options):
    from conftest import BUILD
    return subprocess.run(["readelf", "--wide", *options, BUILD / "libipusim.so"], text=True,
                          capture_output=True, check=True).stdout


def test_each_header_declares_its_list():
    assert {header.name: declared(header) for header in HEADERS} == \
        {header.name: promised(list_of(header)) for header in HEADERS}, HOW


def test_the_library_exports_the_lists_and_nothing_else():
    rows = [line.split() for line in library_facts("--dyn-syms").splitlines()]
    exported = {row[7] for row in rows if len(row) > 7 and row[4] == "GLOBAL" and row[6].isdigit()}
    ours = {name for name in exported if not name.startswith("_")}  # less the sanitizers' own
    assert ours == set().union(*map(promised, (HERE / "exports").glob("*.txt"))), HOW
    assert all(name.startswith("ipusim_") for name in ours)


def test_the_soname_has_the_major_version():
    assert "Library soname: [libipusim.so.1]" in library_facts("--dynamic")


def test_the_headers_stand_alone_and_together_in_c_and_cpp(tmp_path):
    everything = tmp_path / "everything.h"
    everything.write_text("".join(f'#include "{header}"\n' for header in HEADERS))
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{HEADERS[0].parent.parent}"]
    subprocess.run(["cc", *flags, "-std=c99", "-pedantic", "-xc", *HEADERS, everything], check=True)
    subprocess.run(["c++", *flags, "-xc++", everything], check=True)


if __name__ == "__main__":
    for public_header in HEADERS:
        names = sorted(declared(public_header) | promised(list_of(public_header)))
        list_of(public_header).write_text("".join(f"{name}\n" for name in names))
