"""Times `calibrate` on a 2 GB float32 dump beside `dd` reading the same cached file.

usage: scan.py CALIBSCOPE_CLI FOLDER
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np


def make_dump(path):
    random = np.random.default_rng(0)
    draft = path.with_suffix(".tmp")
    with h5py.File(draft, "w") as file:
        for index in range(64):
            values = random.standard_normal((32, 64, 64, 64), dtype=np.float32)
            file[f"layer{index}"] = np.maximum(values, 0) if index % 2 else values
    draft.rename(path)


def main(cli, folder):
    folder.mkdir(parents=True, exist_ok=True)
    dump, timings = folder / "float32.h5", folder / "timings.json"
    if not dump.exists():
        make_dump(dump)
    commands = {
        "dd": ["dd", f"if={dump}", "of=/dev/null", "bs=128K"],
        "calibrate": [cli, "calibrate", str(dump)],
        "calibrate --threads 1": [cli, "calibrate", str(dump), "--threads", "1"],
    }
    options = ["--shell=none", "--warmup=2", "--runs=10", "--style=none", f"--export-json={timings}"]
    subprocess.run(["hyperfine", *options, *map(shlex.join, commands.values())], check=True)
    medians = [result["median"] for result in json.loads(timings.read_text())["results"]]
    for name, median in zip(commands, medians, strict=True):
        print(f"{name:24}{median:7.3f} s {median / medians[0]:6.2f}x dd")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
