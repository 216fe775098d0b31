"""Times calibscope beside its peers, and prints the tables of docs/performance.md.

usage: run.py BUILD_FOLDER WORK_FOLDER [REAL_DUMP...]
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from dumps import CONTAINERS, converted, dump

PEERS = [sys.executable, "-B", Path(__file__).with_name("peers.py")]


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def run(command):
    """GNU time starts the command, since a child of Python would inherit its peak memory."""
    start = time.perf_counter()
    result = subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if result.returncode != 0:
        sys.exit(result.stderr)
    return Timing(seconds, int(result.stderr.split()[-1]) / 1024, result.stdout)


def race(*commands, rounds=9):
    """Each command's best run. They take turns, so that a slow spell of the machine cannot favour one."""
    timings = [[run(command) for command in commands] for _ in range(rounds)]
    return [min(column) for column in zip(*timings, strict=True)]


def printed_seconds(timing):
    return float(timing.output.split()[-1])


def table(*headings):
    print(f"\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def against_observer(cli, dumps):
    table("`calibrate` on", "Time", "Memory", "Against `dd`", "Peer", "Speed-up", "Without the peer's imports")
    for name, path in dumps.items():
        dd = ["dd", f"if={path}", "of=/dev/null", "bs=128K"]
        reading, ours, peer = race(dd, [cli, "calibrate", path], [*PEERS, "observer", path], rounds=5)
        whole, work = peer.seconds, printed_seconds(peer)
        times = [f"{ours.seconds:.3f} s", f"{ours.megabytes:.0f} MB", f"{ours.seconds / reading.seconds:.1f}x"]
        row(name, *times, f"{whole:.2f} s", f"{whole / ours.seconds:.1f}x", f"{work / ours.seconds:.1f}x")


def against_ourselves(cli, core, folder):
    def calibrate(name, *flags):
        return [cli, "calibrate", dump(folder, name), *flags]

    pairs = [
        ("with importance", calibrate("importance"), "without", calibrate("float32")),
        ("small layers with it", calibrate("small layers with importance"), "without", calibrate("small layers")),
        ("float16", calibrate("float16"), "float32", calibrate("float32")),
        ("bfloat16", calibrate("bfloat16"), "float32", calibrate("float32")),
        (
            "float32 with AVX2 at most",
            [core, "avx2", dump(folder, "float32")],
            "the best target",
            calibrate("float32"),
        ),
        (
            "one giant layer, two threads",
            calibrate("giant", "--threads", "2"),
            "one thread",
            calibrate("giant", "--threads", "1"),
        ),
        ("ten times the samples", calibrate("ten times the samples"), "32 samples", calibrate("few samples")),
        (
            "--layer-axis",
            calibrate("80 stacked layers", "--layer-axis", "1"),
            "whole",
            calibrate("80 stacked layers"),
        ),
    ]
    pairs += [
        (flag, calibrate("few samples", *flag.split()), "one static scale", calibrate("few samples"))
        for flag in ("--dynamic", "--type mxfp4", "--type nvfp4")
    ]
    for name in ("few samples", "small layers"):
        pairs += [
            (f"{name} as {kind}", [cli, "calibrate", converted(folder, name, kind)], "HDF5", calibrate(name))
            for kind in CONTAINERS
        ]
    table("`calibrate` on", "Time", "Memory", "Against", "Its time", "Its memory", "Speed-up")
    for name, command, other_name, other_command in pairs:
        ours, other = race(command, other_command)
        figures = [[f"{timing.seconds:.3f} s", f"{timing.megabytes:.0f} MB"] for timing in (ours, other)]
        row(name, *figures[0], other_name, *figures[1], f"{other.seconds / ours.seconds:.2f}x")


def searches(core, path):
    table("One search, 2,048 bins", "Time", "The toolkit", "Speed-up")
    for method in ("kl-paddle", "kl-nvidia", "kl-onnxruntime"):
        timings = race([core, "search", path, f"{method}:bins=2048"], [*PEERS, method, path], rounds=3)
        ours, theirs = map(printed_seconds, timings)
        row(f"`{method}`", f"{1000 * ours:.2f} ms", f"{theirs:.2f} s", f"{theirs / ours:,.0f}x")


def imports(cli, folder):
    tables = {
        "one list of 20 million numbers": '{"w": [' + "1," * 20_000_000 + "1]}",
        "2.7 million thresholds": "{" + ",".join(f'"t{index}":1.5' for index in range(2_700_000)) + "}",
    }
    table("40 MB of JSON", "Time", "Memory", "Python's `json.load`", "Its memory")
    path = folder / "table.json"
    for name, text in tables.items():
        path.write_text(text)
        timings = race(
            [cli, "compare", dump(folder, "one layer"), "--import", path],
            [sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1]))", path],
            rounds=3,
        )
        row(
            name,
            *(cell for timing in timings for cell in (f"{timing.seconds:.1f} s", f"{timing.megabytes:.0f} MB")),
        )


def window(program, dumps):
    display = [] if os.environ.get("DISPLAY") else ["xvfb-run", "-a", "-s", "-screen 0 1600x1000x24"]
    columns = []
    for path in dumps.values():
        run(["dd", f"if={path}", "of=/dev/null", "bs=128K"])
        timings = [run([*display, program, path]) for _ in range(3)]
        figures = [dict(line.split("\t") for line in timing.output.splitlines()) for timing in timings]
        column = {
            name: f"{statistics.median(float(each[name]) for each in figures):.1f} ms" for name in figures[0]
        }
        columns.append({**column, "Peak memory": f"{max(timing.megabytes for timing in timings):.0f} MB"})
    table("The window", *dumps)
    for name in columns[0]:
        row(name, *(column[name] for column in columns))


def main(build, folder, real_dumps):
    folder.mkdir(parents=True, exist_ok=True)
    cli, core = build / "bin/calibscope-cli", build / "test-bin/bench_core"
    generated = {name: dump(folder, name) for name in ("float32", "gzip", "small layers", "constant")}
    against_observer(cli, {**generated, **{path.name: path for path in real_dumps}})
    against_ourselves(cli, core, folder)
    searches(core, dump(folder, "one layer"))
    imports(cli, folder)
    shown = ("float32", "importance", "20,000 layers", "20,000 layers with importance")
    window(build / "test-bin/bench_window", {name: dump(folder, name) for name in shown})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), [Path(name) for name in sys.argv[3:]])
