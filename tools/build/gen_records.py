#!/usr/bin/env python3
"""Generates the compiler's instruction records, for TableGen, from isa/instructions.tsv.

usage: gen_records.py TABLE OUTPUT.td

A record is named for its mnemonic, its broadcast if it has one, and a letter for each operand, as
in ADD_mms or F32V2ADD_B_dad. Its operands are the results and the updated registers, then the
sources in assembly order. src/cc/colossus/target.td defines the class that they use.
"""
import re
import sys
from pathlib import Path

from gen_isa import Form, read_table

REGISTERS = {"M": ("m", "Main"), "M2": ("p", "MainPair"), "A": ("a", "Aux"),
             "A2": ("d", "AuxPair"), "A4": ("q", "AuxQuad")}
UPDATES = ("+=", "++", ">>", "@")
# These keep some or all of their result's old value.
MERGING = {"movz", "ld64a32"}
# These use the accumulators, the generator or the FP8 format registers.
STATEFUL = re.compile(r"acc|amp$|slic|mac|gina|aop|axpy|mix|rand|rmask|f8")
COMMUTING = re.compile(r"(f\d+(v\d)?)?(add|mul|min|max|cmpeq|cmpne)|(and|or)(64)?|xor|xnor")


def describe_operand(kind: str) -> tuple[str, str]:
    """The letter in the record's name, and the operand's type."""
    name = kind.partition("*")[0]
    if name in REGISTERS:
        return REGISTERS[name]
    if name.endswith("csr"):
        return "c", "u8"
    return ("t", "Address") if name[0] == "a" else (name[0], name)


def flags(form: Form) -> list[str]:
    mnemonic, classes = form.row["mnemonic"], form.row["class"].split("+")
    action = form.row["action"].partition(":")[0]
    is_conditional = action == "branch" and mnemonic not in ("br", "bri", "call")
    two_registers = "t" in form.kinds and form.kinds["s"] == form.kinds["t"]
    facts = {
        "IsAux": form.row["pipe"] == "aux",
        "CanCoissue": form.row["coissue"] == "y",
        "IsSystem": bool({"system", "control", "exchange"} & set(classes)),
        "NeedsWorker": form.row["context"] == "worker",
        "NeedsSupervisor": form.row["context"] == "supervisor",
        "NeedsIpu21": form.row["arch"] == "ipu21",
        "mayLoad": "load" in classes,
        "mayStore": "store" in classes,
        "hasSideEffects": (bool({"system", "exchange"} & set(classes))
                           or action in ("rpt", "load_weights")
                           or (action == "aux" and bool(STATEFUL.search(mnemonic)))),
        "isBranch": action == "branch" and mnemonic != "call",
        "isIndirectBranch": mnemonic == "br",
        "isTerminator": action in ("branch", "exit") and mnemonic != "call",
        "isBarrier": action in ("branch", "exit") and not is_conditional and mnemonic != "call",
        "isReturn": action == "exit",
        "isCommutable": (two_registers and bool(COMMUTING.fullmatch(mnemonic))
                         and ":" not in form.row["operands"]),
        "isReMaterializable": mnemonic == "setzi",
        "isAsCheapAsAMove": mnemonic == "setzi",
    }
    return [name for name, holds in facts.items() if holds]


def record(form: Form) -> str:
    mnemonic = form.row["mnemonic"]
    letters, broadcast = "", ""
    outputs: list[str] = []
    inputs: list[str] = []
    ties, text = [], []
    for letter, suffix in form.operands:
        name, kind = describe_operand(form.kinds[letter])
        letters += name
        broadcast += suffix.replace(":", "_") if suffix.startswith(":") else ""
        is_result = letter in "dg" and mnemonic not in MERGING
        (outputs if is_result else inputs).append(f"{kind}:${letter}")
        if (suffix in UPDATES or (letter == "d" and not is_result)
                or (mnemonic, letter) == ("brnzdec", "s")):
            outputs.append(f"{kind}:${letter}_after")
            ties.append(f"${letter} = ${letter}_after")
        text.append(f"${{{letter}}}{suffix}")
    settings = "".join(f" let {flag} = 1;" for flag in flags(form))
    return (f"def {mnemonic.upper()}{broadcast}_{letters} : Form<(outs {', '.join(outputs)}), "
            f"(ins {', '.join(inputs)}), \"{mnemonic} {', '.join(text)}\", \"{', '.join(ties)}\">"
            f" {{{settings} }}")


def main() -> None:
    forms = read_table(Path(sys.argv[1]))
    lines = ["// Generated from isa/instructions.tsv. Do not edit.", *map(record, forms)]
    Path(sys.argv[2]).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
