#!/usr/bin/env python3
"""Describes the C ABI for the Python package, and lays the package out in the build folder.

The options name the files to write, and src/python/meson.build gives them.

The description is JSON: the constants, structs, callbacks and functions of the public headers. A
type is a scalar's name, "text", "pointer", a struct or a callback, or a type and a length.
"""

import argparse
import json
import re
import shutil
import tomllib
from pathlib import Path

from gen_entries import declared


class Headers:
    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths
        self.text = re.sub(r"/\*.*?\*/", "", "".join(map(Path.read_text, paths)), flags=re.S)
        self.aliases = {
            name: meaning for meaning, name in re.findall(r"typedef (u?int\d+_t) (\w+);", self.text)
        }
        self.constants: dict[str, int] = {}
        values = re.findall(r"#define (IPUSIM_\w+) (\d\w*)", self.text)
        for body in re.findall(r"enum \{(.*?)\}", self.text, re.S):
            values += re.findall(r"(\w+) = ([^,]+)", body)
        for name, value in values:
            self.constants[name] = self.number(value)

    def number(self, text: str) -> int:
        value, _, shift = (part.strip() for part in text.partition("<<"))
        base = self.constants[value] if value in self.constants else int(value.rstrip("UL"), 0)
        return base << int(shift or 0)

    def type_of(self, declaration: str) -> str:
        """Of a type, or of a declaration of one name."""
        words = re.sub(r"\b(const|struct)\b", "", declaration).replace("*", " * ").split()
        if "*" in words or "[" in declaration:
            return "text" if words[0] == "char" and words.count("*") == 1 else "pointer"
        return self.aliases.get(words[0], words[0])

    def signature(self, result: str, parameters: str) -> list[str]:
        names = [] if parameters.strip() == "void" else parameters.split(",")
        return [self.type_of(each) for each in [result, *names]]

    def members(self, declaration: str) -> list[tuple[str, str, int]]:
        """The name, type and length (0 if it is no array) of each."""
        if function := re.search(r"\(\*(\w+)\)", declaration):
            return [(function[1], "pointer", 0)]
        first = re.match(r"\s*(?:const )?(?:struct )?\w+", declaration)
        assert first
        found = []
        for each in declaration[first.end():].split(","):
            plain, _, length = each.rstrip("] \n").partition("[")
            found.append(
                (
                    re.findall(r"\w+", plain)[-1],
                    self.type_of(first[0] + " " + plain),
                    self.number(length) if length else 0,
                )
            )
        return found

    def describe(self) -> dict[str, object]:
        return {
            "constants": self.constants,
            "callbacks": {
                name: self.signature(result, parameters)
                for result, name, parameters in re.findall(
                    r"typedef ([\w *]+)\(\*(\w+)\)\((.*?)\);", self.text, re.S
                )
            },
            "structs": {
                name: [member for line in body.split(";")[:-1] for member in self.members(line)]
                for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", self.text, re.S)
            },
            "functions": {
                each.name: self.signature(each.result, each.parameters)
                for path in self.paths
                for each in declared(path)
            },
        }


def entry_points(project: Path) -> str:
    groups = tomllib.loads(project.read_text())["project"]["entry-points"]
    return "".join(
        f"[{group}]\n" + "".join(f"{name} = {place}\n" for name, place in points.items())
        for group, points in groups.items()
    )


def main() -> None:
    parser = argparse.ArgumentParser()
    for name in ("description", "metadata", "entry-points", "stage", "package", "project"):
        parser.add_argument("--" + name, type=Path, required=True)
    parser.add_argument("--version", required=True)
    parser.add_argument("--installed", required=True)
    parser.add_argument("headers", type=Path, nargs="+")
    options = parser.parse_args()
    description = {**Headers(options.headers).describe(), "installed": options.installed}
    options.description.write_text(json.dumps(description))
    options.metadata.write_text(
        f"Metadata-Version: 2.1\nName: ipusim\nVersion: {options.version}\n"
    )
    options.entry_points.write_text(entry_points(options.project))

    shutil.rmtree(options.stage, ignore_errors=True)
    shutil.copytree(
        options.package, options.stage / "ipusim", ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copy(options.description, options.stage / "ipusim")
    distribution = options.stage / f"ipusim-{options.version}.dist-info"
    distribution.mkdir()
    for path in (options.metadata, options.entry_points):
        shutil.copy(path, distribution)


if __name__ == "__main__":
    main()
