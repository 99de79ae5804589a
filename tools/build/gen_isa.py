#!/usr/bin/env python3
"""Checks isa/instructions.tsv and generates its C description.

usage: gen_isa.py TABLE OUTPUT.h OUTPUT.c
"""
import csv
import itertools
import re
import sys
from dataclasses import dataclass
from pathlib import Path

BANNER = "/* Generated from isa/instructions.tsv. Do not edit. */"
REGISTER_KINDS = ("M", "A", "M2", "A2", "A4")
BROADCASTS = {":B": "WORD", ":BL": "LOW_HALF", ":BU": "HIGH_HALF"}
BUCKETS = 128  # the decoder first looks at bits 30-24


class TableError(Exception):
    pass


@dataclass
class Form:
    line: int
    row: dict[str, str]

    def bits(self, letters: str) -> int:
        return int("".join("1" if c in letters else "0" for c in self.row["pattern"]), 2)

    @property
    def mask(self) -> int:
        return self.bits("01")

    @property
    def match(self) -> int:
        return self.bits("1")

    @property
    def operands(self) -> list[tuple[str, str]]:
        """Each operand's letter and suffix."""
        return [(text[0], text[1:]) for text in self.row["operands"].split(", ")]

    @property
    def kinds(self) -> dict[str, str]:
        return {item[0]: item[2:] for item in self.row["kinds"].split()}

    def pieces(self, letter: str) -> list[tuple[int, int]]:
        """Lowest bit and width of each run of the field, most significant first."""
        return [(32 - run.end(), len(run[0]))
                for case in (letter.upper(), letter)
                for run in re.finditer(case + "+", self.row["pattern"])]

    def error(self, cause: str) -> TableError:
        return TableError(f"{self.line}: {self.row['mnemonic']}: {cause}")


def read_table(path: Path) -> list[Form]:
    numbered = [(number, text) for number, text in enumerate(path.read_text().splitlines(), 1)
                if text and not text.startswith("#")]
    rows = csv.DictReader((text for _, text in numbered), delimiter="\t")
    return [Form(number, row) for (number, _), row in zip(numbered[1:], rows)]


def describe_kind(kind: str) -> tuple[str, int, int, int]:
    """The operand's enum name, field width, left shift and unit in bytes."""
    name, _, scale = kind.partition("*")
    unit = int(scale or 1)
    if name in REGISTER_KINDS:
        return name, 4, 0, unit
    if name in ("csr", "ucsr"):
        return {"csr": "CSR", "ucsr": "UPPER_CSR"}[name], 8, 0, unit
    enum, shift = {"u": ("UNSIGNED", 0), "s": ("SIGNED", 0), "h": ("HIGH", 20),
                   "a": ("ADDRESS", 2)}[name[0]]
    return enum, int(name[1:]), shift, unit


def check_form(form: Form) -> None:
    pattern = form.row["pattern"]
    if len(pattern) != 32:
        raise form.error(f"the pattern has {len(pattern)} bits")
    letters = {letter for letter, _ in form.operands}
    if letters != set(form.kinds):
        raise form.error("operands and kinds name different letters")
    unexplained = set(pattern.removeprefix("c").lower()) - letters - set("01")
    if unexplained:
        raise form.error(f"unexplained bits '{''.join(sorted(unexplained))}'")
    if (pattern[0] == "c") != (form.row["coissue"] == "y"):
        raise form.error("the co-issue bit and column disagree")
    for letter, kind in form.kinds.items():
        if sum(width for _, width in form.pieces(letter)) != describe_kind(kind)[1]:
            raise form.error(f"field '{letter}' is not as wide as {kind}")


def check_table(forms: list[Form]) -> None:
    for form in forms:
        check_form(form)
    patterns = [(form.mask, form.match, form) for form in forms]
    for (mask, match, first), (other_mask, other_match, second) in itertools.combinations(
            patterns, 2):
        if (match ^ other_match) & mask & other_mask == 0:
            raise second.error(f"overlaps {first.row['mnemonic']} on line {first.line}")


def emit_operand(form: Form, letter: str, suffix: str) -> str:
    kind, width, shift, unit = describe_kind(form.kinds[letter])
    pieces = ", ".join(f"{{{low}, {bits}}}" for low, bits in form.pieces(letter))
    return (f"{{'{letter}', ISA_KIND_{kind}, {width}, {shift}, {unit}, "
            f"{{{pieces}}}, \"{suffix}\"}}")


def register_count(form: Form, letters: str, file: str) -> int:
    for letter in letters:
        kind = form.kinds.get(letter, "").partition("*")[0]
        if kind.startswith(file):
            return int(kind[1:] or 1)
    return 0


def emit_form(form: Form) -> str:
    row = form.row
    action, size, widening = (row["action"].split(":") + ["0", "zero"])[:3]
    broadcast = BROADCASTS.get(dict(form.operands).get("s", ""), "NONE")
    classes = " | ".join(f"ISA_CLASS_{name.upper()}" for name in row["class"].split("+")
                         if name != "-")
    lane_bits, _, role_of_t = row["compare"].partition(":")
    fields = {
        "mnemonic": f"\"{row['mnemonic']}\"",
        "op": f"ISA_OP_{row['mnemonic'].upper()}",
        "mask": f"0x{form.mask:08x}",
        "match": f"0x{form.match:08x}",
        "contexts": "ISA_" + row["context"].replace("both", "any_context").upper(),
        "arch": "ISA_" + row["arch"].upper(),
        "classes": classes or "0",
        "action": "ISA_DO_" + action.upper(),
        "coissue": int(row["coissue"] == "y"),
        "has_immediate": int("i" in form.kinds),
        "access_bytes": size,
        "widening": "ISA_WIDEN_" + ("ZERO" if widening == "0" else widening.upper()),
        "broadcast": "ISA_BROADCAST_" + broadcast,
        "data_words": register_count(form, "dv", "A"),
        "s_words": register_count(form, "s", "A"),
        "t_words": register_count(form, "t", "A"),
        "flop": row["flop"],
        "result_bits": row["result"].replace("-", "0"),
        "compared_bits": lane_bits.replace("-", "0"),
        "t_is_bounds": int(role_of_t == "bounds"),
        "handler": "isa_" + row["mnemonic"] if action == "aux" else "NULL",
        "operand_count": len(form.operands),
        "operands": "{" + ", ".join(emit_operand(form, *each) for each in form.operands) + "}",
    }
    return "    {" + ", ".join(f".{name} = {value}" for name, value in fields.items()) + "},"


def emit_subset(forms: list[Form], name: str, actions: tuple[str, ...]) -> list[str]:
    """The operations with these actions, as an enum whose switches the compiler can check."""
    mnemonics = sorted({form.row["mnemonic"].upper() for form in forms
                        if form.row["action"] in actions})
    return [f"enum isa_{name}_op {{",
            *(f"    ISA_{name.upper()}_{each} = ISA_OP_{each}," for each in mnemonics), "};"]


def emit_header(forms: list[Form]) -> list[str]:
    mnemonics = sorted({form.row["mnemonic"] for form in forms})
    handlers = sorted({form.row["mnemonic"] for form in forms if form.row["action"] == "aux"})
    return [BANNER, "#pragma once", f"enum {{ ISA_FORM_COUNT = {len(forms)} }};", "enum isa_op {",
            *(f"    ISA_OP_{name.upper()}," for name in mnemonics), "    ISA_OP_COUNT", "};",
            *emit_subset(forms, "integer", ("integer",)),
            *emit_subset(forms, "control", ("branch", "exit")),
            *(f"isa_aux_handler isa_{name};" for name in handlers)]


def emit_source(forms: list[Form]) -> list[str]:
    members: list[int] = []
    starts = [0]
    for bucket in range(BUCKETS):
        members += [index for index, form in enumerate(forms)
                    if ((bucket << 24) ^ form.match) & form.mask & 0x7f000000 == 0]
        starts.append(len(members))
    return [BANNER, '#include "isa/isa.h"', "const struct isa_form isa_forms[ISA_FORM_COUNT] = {",
            *(emit_form(form) for form in forms), "};",
            f"const uint16_t isa_bucket_start[] = {{{', '.join(map(str, starts))}}};",
            f"const uint16_t isa_bucket_forms[] = {{{', '.join(map(str, members))}}};"]


def main() -> int:
    table, header, source = (Path(argument) for argument in sys.argv[1:4])
    forms = read_table(table)
    try:
        check_table(forms)
    except TableError as error:
        print(f"{table}:{error}", file=sys.stderr)
        return 1
    header.write_text("\n".join(emit_header(forms)) + "\n")
    source.write_text("\n".join(emit_source(forms)) + "\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
