"""Holds the sources to the layers that docs/architecture.md draws."""
import re
from pathlib import PurePosixPath

import pytest

from conftest import SOURCE

# Each may include those before it. src/meson.build has the order of its own folders.
LAYERS = ["isa", "sim",
          *(f"src/{name}" for name in re.findall(r"^subdir\('(\w+)'\)",
                                                 (SOURCE / "src/meson.build").read_text(), re.M))]
# These stand outside the library, and know it by its public headers.
CLIENTS = ["tools", "docs/examples", "src/cc", "src/sdk", "src/python"]
LIBRARY = [layer for layer in LAYERS if layer not in CLIENTS]
FRONT_END_USES = {("training", "onnx")}
# Another API fixes the paths of the headers below these.
FIXED_HEADERS = ["include/tile", "src/sdk/include"]
MOST_FILES = 40

CODE = {".c", ".h", ".cpp", ".hpp", ".def", ".inc"}
TOPS = ["docs", "include", "isa", "sim", "src", "tests", "tools", "traces"]
FILES = sorted(PurePosixPath(path.relative_to(SOURCE)) for top in TOPS
               for path in (SOURCE / top).rglob("*")
               if path.is_file() and not {"__pycache__", "bin", "obj"} & set(
                   path.relative_to(SOURCE).parts))
EXPORTED = {name for path in (SOURCE / "tests/abi/exports").glob("*.txt")
            for name in path.read_text().split()}


def part_of(path):
    return next((part for part in CLIENTS + LIBRARY + ["include"] if path.is_relative_to(part)),
                None)


def front_end_of(path):
    is_in_one = path.is_relative_to("src/frontends") and len(path.parts) > 3
    return path.parts[2] if is_in_one else None


def may_include(source, header):
    own, other = part_of(source), part_of(header)
    if other == "include":
        return own not in ("isa", "sim")
    if own not in LIBRARY or other not in LIBRARY:
        return own == other
    if own == "src/frontends" and front_end_of(header) not in (None, front_end_of(source)):
        return (front_end_of(source), front_end_of(header)) in FRONT_END_USES
    return LIBRARY.index(other) <= LIBRARY.index(own)


def headers_of(source, text):
    """The project's own headers, wherever the compiler would find them."""
    for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)[">]', text, re.M):
        folders = [source.parent, ".", "include"]
        found = [path for folder in folders if (path := SOURCE / folder / name).is_file()]
        if found and found[0].resolve().is_relative_to(SOURCE):
            yield PurePosixPath(found[0].resolve().relative_to(SOURCE))
        elif name.split("/")[0] in TOPS:  # generated
            yield PurePosixPath(name)


def exported_names_in(text):
    code = re.sub(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])\'', " ", text,
                  flags=re.S)
    return sorted(EXPORTED & set(re.findall(r"\bipusim_\w+", code)))


def sources_in(parts):
    return [(path, (SOURCE / path).read_text()) for path in FILES
            if path.suffix in CODE and part_of(path) in parts]


def test_every_source_under_src_is_in_a_layer_or_a_client():
    assert [str(path) for path in FILES
            if path.is_relative_to("src") and path.suffix in CODE and not part_of(path)] == []


def test_includes_follow_the_layers():
    assert [f"{source} includes {header}"
            for source, text in sources_in(LIBRARY + CLIENTS + ["include"])
            for header in headers_of(source, text) if not may_include(source, header)] == []


def test_no_layer_below_the_api_defines_or_calls_an_exported_function():
    below = LIBRARY[:LIBRARY.index("src/api")]
    assert [f"{source}: {name}" for source, text in sources_in(below)
            for name in exported_names_in(text)] == []


def test_no_folder_has_too_many_files():
    folders = [path.parent for path in FILES if not any(map(path.is_relative_to, FIXED_HEADERS))]
    assert {str(folder): folders.count(folder) for folder in set(folders)
            if folders.count(folder) > MOST_FILES} == {}


def test_the_manual_has_a_line_for_each_folder_of_src():
    page = (SOURCE / "docs/architecture.md").read_text()
    folders = {path.parent for path in FILES if path.is_relative_to("src") and len(path.parts) > 2
               and not any(map(path.is_relative_to, FIXED_HEADERS))}
    assert sorted(str(folder) for folder in folders if f"| `{folder}/` |" not in page) == []


@pytest.mark.parametrize("source, line, is_allowed", [
    ("src/runtime/a.c", '#include "sim/chip.h"', True),
    ("sim/a.c", '#include "src/support/error.h"', False),
    ("isa/a.c", '#include "../sim/chip.h"', False),
    ("sim/a.c", "#include <ipusim/base.h>", False),
    ("src/support/a.c", '# include "src/graph/graph.h"', False),
    ("src/frontends/job/a.c", '#include "src/frontends/front_end.h"', True),
    ("src/frontends/job/a.c", '#include "src/frontends/onnx/model.h"', False),
    ("src/frontends/training/a.c", '#include "src/frontends/onnx/model.h"', True),
    ("src/api/a.c", '#include "tools/ipusim/cli.h"', False),
    ("tools/ipusim/a.c", "#include <ipusim/run.h>", True),
    ("tools/ipusim/a.c", '#include "src/support/error.h"', False),
    ("src/sdk/a.cpp", '#include "src/support/error.h"', False),
    ("include/ipusim/a.h", '#include "isa/isa.h"', False),
])
def test_the_rule_for_includes(source, line, is_allowed):
    source = PurePosixPath(source)
    assert [may_include(source, header) for header in headers_of(source, line)] == [is_allowed]


def test_only_code_counts_as_a_use():
    assert exported_names_in('/* ipusim_version() */ f("ipusim_suggest", ipusim_release);') == \
        ["ipusim_release"]
