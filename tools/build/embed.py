#!/usr/bin/env python3
"""Writes files into a C array of struct embedded_file (src/support/embedded.h).

usage: embed.py SYMBOL OUTPUT.c FILE...
"""
import sys
from pathlib import Path


def main() -> None:
    symbol, output = sys.argv[1:3]
    lines = ['#include "src/support/embedded.h"']
    entries = []
    for index, path in enumerate(map(Path, sys.argv[3:])):
        data = path.read_bytes()
        lines.append(f"static const char file{index}[] =")
        for start in range(0, len(data) + 1, 64):
            lines.append('"' + "".join(f"\\{byte:03o}" for byte in data[start:start + 64]) + '"')
        lines.append(";")
        entries.append(f'{{"{path.name}", file{index}, {len(data)}}},')
    lines += [f"const struct embedded_file {symbol}[] = {{", *entries, "{NULL, NULL, 0}};"]
    Path(output).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
