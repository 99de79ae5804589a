"""Prints ipusim's speed beside its peers'. Start it through tools/bench/run."""
import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

from cliffs import CLIFFS, report_cliff, report_vectors
from measure import measure, peak_megabytes, require
from workloads import (POD_STEPS, WORKLOADS, Bench, Workload, pod_heat_command, supersteps,
                       supersteps_command)


def figure(value: float) -> str:
    for scale, prefix in (1e9, " G"), (1e6, " M"):
        if value >= scale:
            return f"{value / scale:.3g}{prefix}"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def report_workload(bench: Bench, name: str, workload: Workload, rounds: int) -> None:
    """Each round runs ipusim and then its peer, so that both meet the same noise."""
    ours, theirs, gains, cores = [], [], [], []
    for _ in range(rounds):
        ours.append(workload.run(bench))
        if workload.peer:
            theirs.append(workload.peer(bench))
        if workload.is_timed_on_two_threads:
            two = workload.run(replace(bench, threads=2))
            gains.append(ours[-1].time.wall_seconds / two.time.wall_seconds)
            cores.append(two.time.cpu_seconds / two.time.wall_seconds)
    rate = median(each.rate for each in ours)
    line = f"{name:<15} {figure(rate)} {workload.unit}/s"
    if theirs:
        other = median(each.rate for each in theirs)
        line += f" = {rate / other:.3g} x {theirs[0].note} at {figure(other)}"
    if gains:
        line += f"; two threads {median(gains):.2f} x one, on {median(cores):.2f} cores"
    print(line, flush=True)


def report_start_up(bench: Bench, rounds: int) -> None:
    command = supersteps_command(bench, 10, tiles=2)
    seconds = median(measure(command).wall_seconds for _ in range(5 * rounds))
    print(f"start-up        {1000 * seconds:.0f} ms and {peak_megabytes(command):.0f} MB "
          "for a two-tile job, its preprocessor included")


def report_scaling(bench: Bench, rounds: int) -> None:
    sizes = 4000, 40000
    ratio = median(supersteps(bench, sizes[1]).time.cpu_seconds
                   / supersteps(bench, sizes[0]).time.cpu_seconds for _ in range(rounds))
    before, after = (peak_megabytes(supersteps_command(bench, steps)) for steps in sizes)
    print(f"scaling         10 x the supersteps: {ratio:.1f} x the time, "
          f"{before:.0f} MB to {after:.0f} MB")


def report_pods(bench: Bench, rounds: int) -> None:
    results = []
    for side in 1, 2, 4, 8:
        command = pod_heat_command(bench, side)
        seconds = median(measure(command).cpu_seconds for _ in range(rounds))
        results.append(bench.load("y")[:-POD_STEPS])  # the rows that no other chip has reached
        require((results[-1] == results[0]).all(), "heat on a pod")
        print(f"pods            {side} x {side} chips: {seconds:.2f} s and "
              f"{peak_megabytes(command):.0f} MB for {POD_STEPS} steps of heat", flush=True)


OTHER_REPORTS = {"vectors": report_vectors, "start-up": report_start_up,
                 "scaling": report_scaling, "pods": report_pods}


def main() -> None:
    names = [*WORKLOADS, *CLIFFS, *OTHER_REPORTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ipusim", type=Path, required=True)
    parser.add_argument("--baseline", type=Path, required=True, help="release 1's ipusim")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(names)}")
    arguments = parser.parse_args()
    for name in set(arguments.workloads) - set(names):
        parser.error(f"there is no workload '{name}'")
    chosen = arguments.workloads or names
    print(f"Rates are per CPU-second of the whole process: medians of {arguments.rounds} rounds.")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.ipusim, arguments.baseline, Path(folder))
        bench.build_peers()
        for name in chosen:
            if name in WORKLOADS:
                report_workload(bench, name, WORKLOADS[name], arguments.rounds)
            elif name in CLIFFS:
                report_cliff(bench, name, arguments.rounds)
            else:
                OTHER_REPORTS[name](bench, arguments.rounds)


if __name__ == "__main__":
    main()
