"""The engines agree under any timing parameters, on programs whose results depend on the timing."""
import random

from conftest import SANITIZED
from machine import HALT, RESULTS, simulate, worker

RANGES = {
    "sync.internal": (1, 9), "sync.issue": (1, 12), "sync.exit": (6, 15),
    "supervisor.branch": (1, 9), "supervisor.csr": (1, 9), "supervisor.put_base": (1, 15),
    "supervisor.hazard": (0, 9), "supervisor.runall": (1, 14), "supervisor.run": (1, 14),
    "worker.get": (1, 100), "worker.split_bundle": (1, 100), "worker.shortcut": (1, 100),
    "worker.f32_sqrt": (1, 100), "workers": (2, 8), "worker.amp": (1, 4), "worker.load": (1, 4),
}
# The supervisor sums in $m5 what it sees. Both contexts keep RESULTS in $m9.
SUPERVISOR = [
    *(f"{read}; add $m5, $m5, $m1" for read in [
        "get $m1, $CTXT_STS", "get $m1, $SCOUNT_L", "get $m1, $DBG_DATA", "get $m1, $SSR",
        "ld32 $m1, $m9, 1"]),
    "run $m0, $mzero, 0", "run $m0, $mzero, 1", "sync 2; runall $m0, $mzero, 0", "sync 2",
    "setzi $m7, 2; put $CR, $m7", "put $DBG_DATA, $m5", "put $WORKER2_BASE, $m5",
    "put $OUTGOING_BASE, $mzero", "st32 $m5, $m9, 1", "delay 20", "bri 1f; 1:", "nop",
    "sync 1; sync 3", "sans 0", "sync 1",
]
WORKER = [
    "get $m0, $WSR", "get $m0, $COUNT_L", "get $m0, $DBG_DATA", "put $DBG_DATA, $m0",
    "add $m0, $m0, $mworker_base", "ld32 $m1, $m9, 1; add $m1, $m1, $m0; st32 $m1, $m9, 1",
    "f32sqrt $a0, $a1", "f32exp $a1, $a0", "bri 1f; 1: { nop; fnop }", "nop", "exitnz $m0",
    "setzi $m3, 20; 1: { brnzdec $m3, 1b; f32sqrt $a0, $a1 }",
    ".p2align 3; { rpt 40, 0; fnop }\n{ nop; f32sqrt $a2, $a1 }",
    "{ ld32 $m1, $m9, 1; f32sqrt $a0, $a1 }", "{ get $m0, $WSR; f32sisoamp $a2:3, $a0, $a4:5, 0 }",
    ".p2align 3; { rpt 40, 0; fnop }\n{ ld32 $a0, $m9, 1; f32sisoamp $a2:3, $a0, $a4:5, 0 }",
]


def test_the_engines_agree(tmp_path):
    seeds, totals = range(12 if SANITIZED else 60), set()
    for seed in seeds:
        dice = random.Random(seed)
        options = [word for name in dice.sample(list(RANGES), dice.randrange(10))
                   for word in ("--set", f"{name}={dice.randint(*RANGES[name])}")]
        source = "\n".join([
            f"setzi $m0, work; setzi $m9, {RESULTS}", *dice.choices(SUPERVISOR, k=15),
            f"sync 2; st32 $m5, $m9, 0; {HALT}", worker(f"setzi $m9, {RESULTS}\n" + "\n".join(
                dice.choices(WORKER, k=dice.randrange(7))))])
        run = simulate(tmp_path, {0: source, 1: "delay 3; " + source}, *options, words=2)
        totals.add(tuple(run.words or ()))
    assert len(totals) > len(seeds) / 2
