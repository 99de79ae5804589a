#!/usr/bin/env python3
"""Writes the reference page of the C ABI from the public headers.

usage: gen_abi_reference.py include/ipusim docs/abi.md
"""
import re
import sys
import textwrap
from pathlib import Path

INTRODUCTION = """# The C ABI

Every declaration of `libipusim`, by header. `<ipusim/ipusim.h>` includes them all, and
[bindings.md](bindings.md) shows how they are used. `tools/build/gen_abi_reference.py` writes this
page from the headers.
"""
# A comment that starts a line describes the declarations that follow it.
COMMENT = re.compile(r"^/\*(.*?)\*/\n", re.M | re.S)
BOILERPLATE = re.compile(r"^#ifdef __cplusplus\n.*?^#endif\n|^#(ifndef|include|endif)[^\n]*\n"
                         r"|^#define IPUSIM_\w+_H\n|IPUSIM_API ", re.M | re.S)
NAME = re.compile(r"`[^`]*`|(?<!\w)\*?(?:ipusim|IPUSIM)[_/][\w*/.]*[\w*]|\*\w+|\w*(?:\[[^]]*\])+")


def prose(comment: str) -> str:
    text = re.sub(r"(?m)^ \*", "", comment)
    heading = re.match(r"\s*---- ([^.:]*?)(?:[.:] (.*?))? ----(.*)", " ".join(text.split()))
    if heading:
        rest = f"{heading[2] or ''} {heading[3]}".strip()
        return f"### {heading[1]}\n\n{prose(rest[:1].upper() + rest[1:])}".rstrip()
    marked = NAME.sub(lambda name: f"`{name[0].strip('`')}`", text)
    return "\n\n".join(textwrap.fill(" ".join(paragraph.split()), 100, break_on_hyphens=False)
                       for paragraph in re.split(r"\n\s*\n", marked))


def code(text: str) -> str:
    """Continued lines lose the indentation that lined them up under IPUSIM_API."""
    declarations = re.sub(r"(?m)^ {11}(?= {8,}(?!/?\*))", "", BOILERPLATE.sub("", text)).strip()
    return declarations and "```c\n" + re.sub(r"\n{3,}", "\n\n", declarations) + "\n```"


def section(header: Path) -> str:
    pieces = COMMENT.split(header.read_text())
    parts = [prose(piece) if index % 2 else code(piece) for index, piece in enumerate(pieces)]
    return "\n\n".join([f"## {header.name}", *filter(None, parts)]) + "\n"


def main() -> None:
    headers = sorted(path for path in Path(sys.argv[1]).glob("*.h") if path.name != "ipusim.h")
    contents = ", ".join(f"[{path.name}](#{path.stem}h)" for path in headers)
    page = [INTRODUCTION, textwrap.fill(contents, 100) + "\n", *map(section, headers)]
    Path(sys.argv[2]).write_text("\n".join(page))


if __name__ == "__main__":
    main()
