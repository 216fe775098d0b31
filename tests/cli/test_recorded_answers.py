"""Holds the command line to its recorded answers, so that no number changes unnoticed.

After a change that is meant to alter them, run with CALIBSCOPE_RECORD=1 and review the difference.
"""

import json
import os

import pytest
from harness import ROOT, SAMPLES, cli, parse

RECORDED = ROOT / "tests/recorded"
TIED = ROOT / "tests/released/0.1"
RESNET, GPT = SAMPLES / "resnet18.h5", SAMPLES / "distilgpt2.h5"
IMPORT = ["--import", TIED / "trt.cache"]
HELD_OUT = ["--held-out", TIED / "acts.h5"]

CASES = {
    "resnet": ["calibrate", RESNET],
    "resnet-groups": ["calibrate", RESNET, "--layer", "layer[12]*", "--group", "layer1*", "--method", "kl-nvidia"],
    "resnet-findings": ["diagnose", RESNET, "--json"],
    "gpt": ["calibrate", GPT, "--type", "uint8", "--override", "*.mlp.act=uint16", "--exclude-sample", "3"],
    "gpt-findings": ["diagnose", GPT, "--method", "percentile", "--json"],
    "ties": ["compare", TIED / "acts.h5", "--exact", *HELD_OUT, "--json"],
    "ties-group": ["compare", TIED / "acts.h5", "--group", "[hp]*", *HELD_OUT, *IMPORT, "--json"],
    "ties-import": ["calibrate", TIED / "acts.h5", *IMPORT, "--override", "pool=int16"],
    "ties-channels": ["calibrate", TIED / "acts.h5", "--axis", "1", "--layer", "[cr]*"],
    "summary": ["compare", TIED / "acts.calsum", "--type", "uint8", "--group", "[hi]*", "--json"],
    "project": ["compare", TIED / "work.calibscope", "--json"],
}
EXACT = ("type", "method", "scale", "zero_point", "scale_from", "error")


def candidate_line(layer, entry):
    measured = {"": entry, "alone ": entry.get("alone", {}), "held out ": entry.get("held_out", {})}
    decibels = [f"{name}{item['sqnr_db']:.2f} dB" for name, item in measured.items() if item.get("sqnr_db")]
    return " | ".join([layer, *(json.dumps(entry[key]) for key in EXACT if key in entry), *decibels])


def lines_of(answer):
    for layer, entry in answer.get("layers", {}).items():
        for candidate in entry.get("candidates", [entry]):
            yield candidate_line(layer, candidate)
    for item in answer.get("findings", []) + answer.get("warnings", []):
        yield " | ".join([item["code"], item.get("severity", "warning"), *item["layers"]])


@pytest.mark.parametrize("case", CASES)
def test_gives_the_recorded_answer(case):
    lines = list(lines_of(parse(cli(*CASES[case]).stdout)))
    file = RECORDED / f"{case}.txt"
    if "CALIBSCOPE_RECORD" in os.environ:
        file.write_text("\n".join(lines) + "\n")
    assert lines == file.read_text().splitlines()
