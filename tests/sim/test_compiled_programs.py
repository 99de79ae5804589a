"""Random C programs give the same results and cycles in every tier of the fast engine."""
import json
import os
import random

import pytest
from conftest import needs_compiler

pytestmark = needs_compiler
FUNCTIONS = 6


def expression(rng, depth=3):
    if not depth:
        return rng.choice(["a", "b", "own->words[a % 16]", "own->bytes[b % 16]",
                           "own->shorts[a % 16]", f"{rng.randrange(1 << 20)}u"])
    x, y = expression(rng, depth - 1), expression(rng, rng.randrange(depth))
    return rng.choice([f"({x} {rng.choice('+-*^&|<')} {y})", f"({x} >> ({y} & 7))",
                       f"((unsigned){x} / (1 + ({y} & 255)))", f"({x} & 4 ? {y} : b)",
                       f"(unsigned)((float)({x} & 1023) * 0.75f + (float)({y} & 255))"])


def statement(rng, function, depth=2):
    kind = rng.randrange(7 if depth else 4)
    if kind == 0:
        return f"own->{rng.choice(['words', 'bytes', 'shorts'])}[b % 16] = {expression(rng)};"
    if kind == 1 and function:
        return f"a += functions[b % {function}](own, b, a);"
    if kind < 4:
        return f"{rng.choice('ab')} += {expression(rng)};"
    parts = [statement(rng, function, depth - 1) for _ in range(6 if kind == 6 else 2)]
    if kind == 4:
        return f"if ({expression(rng)} & 1) {{ {parts[0]} }} else {{ {parts[1]} }}"
    if kind == 5:
        return f"for (int i = a % 4; i >= 0; i--) {{ {parts[0]} {parts[1]} }}"
    cases = " ".join(f"case {index}: {part} break;" for index, part in enumerate(parts))
    return f"switch (a % 7) {{ {cases} }}"


def program(seed):
    """Each worker has its own data, and now and then adds to a word of them all."""
    rng = random.Random(seed)
    lines = ["struct own { unsigned words[16]; signed char bytes[16]; short shorts[16]; };",
             "typedef unsigned function(struct own *, unsigned, unsigned);",
             "extern function *const functions[];"]
    for function in range(FUNCTIONS):
        body = " ".join(statement(rng, function) for _ in range(3))
        lines.append(f"static unsigned f{function}(struct own *own, unsigned a, unsigned b) "
                     f"{{ {body} return a ^ b; }}")
    names = ", ".join(f"f{function}" for function in range(FUNCTIONS))
    lines.append(f"function *const functions[] = {{{names}}};")
    lines.append(f"""
        void work(volatile unsigned *results) {{
            unsigned worker, value = 1;
            struct own own = {{0}};
            __asm__("get %0, $WSR" : "=r"(worker));
            for (unsigned pass = 0; pass < 300; pass++) {{
                value += functions[pass % {FUNCTIONS}](&own, value, pass + (worker & 7));
                if (pass % {rng.choice([1, 50, 1000])} == 0)
                    results[7] += value;
            }}
            results[worker & 7] = value;
        }}""")
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(int(os.environ.get("IPUSIM_SEEDS", 4))))
def test_the_engines_agree(ipusim, tmp_path, seed):
    (tmp_path / "random.c").write_text(program(seed))
    ipusim("cc", "random.c", "-w", "-O2" if seed % 4 else "-O0", "-o", "random.o")

    def call(engine, host_isa, *options):
        result = ipusim("call", "random.o", "--entry", "work", "--on", "workers", "--stack", 8192,
                        "--buffer", "results=uint32[8]", "--arg", "results", "--print", "results",
                        "--engine", engine, "--json", *options,
                        env={**os.environ, "IPUSIM_HOST_ISA": host_isa})
        return json.loads(result.stdout)

    expected = call("reference", "portable")
    assert expected["cycles"] > 50000
    assert call("fast", "avx512") == expected
    assert call("fast", "portable") == expected
    assert call("fast", "avx512", "--profile") == call("reference", "portable", "--profile")
