"""The token axis, and the finding about it."""

import json

import h5py
import numpy as np
import pytest
from harness import cli, report, scales, warning_codes, write_dump


def hidden(seed, shape=(8, 24, 64), massive=((0, 41),)):
    x = np.random.default_rng(seed).normal(size=shape).astype(np.float32)
    for token, channel in massive:
        x[:, token, channel] = 2000
    return x


def findings(*arguments):
    return {finding["code"]: finding for finding in report("diagnose", *arguments)["findings"]}


def axes(*arguments, layer="x"):
    info = report("inspect", *arguments)["layers"][layer]
    return info["sample_axis"], info.get("token_axis"), info["channel_axis"], info.get("tokens")


def annotated(path, layers, **attributes):
    with h5py.File(write_dump(path, layers), "a") as file:
        for name in layers:
            file[name].attrs.update(attributes)
    return path


def test_a_massive_token_is_named_and_not_taken_for_a_channel(tmp_path):
    layers = {f"h{index}": hidden(index) for index in range(3)} | {"calm": hidden(3, massive=())}
    path = write_dump(tmp_path / "acts.h5", layers)
    found = findings(path)
    tokens = found["outlier_tokens"]
    assert (list(found), tokens["severity"]) == (["outlier_tokens"], "serious")
    assert (tokens["tokens"], tokens["channels"], sorted(tokens["layers"])) == ([0], [41], ["h0", "h1", "h2"])
    assert tokens["message"].startswith("Token 0 is ")
    text = cli("diagnose", path).stdout
    assert "--dynamic" in text
    assert "smooth" not in text.lower()
    assert not findings(path, "--dynamic")


def test_channels_that_are_wide_in_every_token_are_still_found(tmp_path):
    x = hidden(0)
    x[..., 7] *= 30
    found = findings(write_dump(tmp_path / "acts.h5", {"x": x}))
    assert (found["outlier_tokens"]["tokens"], found["outlier_channels"]["channels"]) == ([0], [7])
    x = hidden(0, massive=())
    x[..., 7] *= 30
    assert "outlier_tokens" not in findings(write_dump(tmp_path / "acts.h5", {"x": x}))


def test_a_target_without_run_time_scales_gets_other_advice(tmp_path):
    path = write_dump(tmp_path / "acts.h5", {"x": hidden(0)})
    assert "use 16 bits" in findings(path, "--target", "onnxruntime")["outlier_tokens"]["message"]


def test_sequences_may_differ_in_length_and_survive_a_summary(tmp_path):
    short, long = hidden(0, (4, 10, 64)), hidden(1, (4, 30, 64), ((0, 41), (27, 5)))
    dumps = [write_dump(tmp_path / f"rank{index}.h5", {"x": x}) for index, x in enumerate((short, long))]
    assert axes(*dumps) == (0, 1, 2, 30)
    expected = findings(*dumps)["outlier_tokens"]
    assert expected["tokens"] == [0, 27]
    for dump in dumps:
        cli("summarize", dump, "-o", dump.with_suffix(".calsum"))
    assert findings(*(dump.with_suffix(".calsum") for dump in dumps))["outlier_tokens"] == expected


def test_where_tokens_lie(tmp_path):
    path, x = tmp_path / "acts.h5", hidden(0)
    assert axes(write_dump(path, {"x": x})) == (0, 1, 2, 24)
    assert axes(path, "--channel-axis", 1) == (0, None, 1, None)
    assert axes(path, "--token-axis", -1) == (0, 2, 1, 64)
    assert "unused_override" in warning_codes(report("inspect", path, "--token-axis", 5))
    assert axes(write_dump(path, {"x": x.reshape(8, 24, 8, 8)})) == (0, None, 1, None)
    assert axes(annotated(path, {"x": x.reshape(8, 2, 12, 64)}, token_axis=2)) == (0, 2, 3, 12)
    assert axes(annotated(path, {"x": x[0]}, sample_axis="none")) == (None, None, 1, None)


@pytest.mark.parametrize("kind", ["time first", "a sequence in each dataset"])
def test_tokens_may_come_first(tmp_path, kind):
    x = hidden(0)
    parts = np.split(x.swapaxes(0, 1), 2, 1) if kind == "time first" else x
    path = write_dump(tmp_path / "acts.h5", {f"x/batch_{index}": part for index, part in enumerate(parts)})
    assert findings(path, "--token-axis", 0)["outlier_tokens"]["tokens"] == [0]
    without = scales(write_dump(tmp_path / "rest.h5", {"x": np.delete(x, 5, 0)}))
    project = tmp_path / "plan.calibscope"
    assert scales(path, "--token-axis", 0, "--exclude-sample", 5, "--save-project", project) == without
    assert scales(project) == without


def test_the_viewed_axis_leaves_the_findings_alone(tmp_path):
    path = annotated(tmp_path / "acts.h5", {"x": hidden(0)}, token_axis=1)
    project = tmp_path / "plan.calibscope"
    choices = {"format": "calibscope-project", "version": 1, "inputs": ["acts.h5"]}
    project.write_text(json.dumps({**choices, "layers": {"x": {"channel_axis": 1}}}))
    assert findings(project) == findings(path)
    assert list(findings(path, "--channel-axis", 1)) == ["outlier_tokens"]


def test_one_faulty_sample_is_no_outlier_token(tmp_path):
    x = hidden(0, massive=())
    x[5, 3, 9] = 500
    found = findings(write_dump(tmp_path / "acts.h5", {"x": x}))
    assert found["outlier_sample"]["samples"] == [5]
    assert "outlier_tokens" not in found


def test_the_position_is_exact_in_a_long_sequence(tmp_path):
    path = write_dump(tmp_path / "acts.h5", {"x": hidden(0, (3, 40_000, 4), ((51, 2),))})
    assert findings(path)["outlier_tokens"]["tokens"] == [51]


def test_the_flag_counts_the_axes_of_the_datasets_that_it_fits(tmp_path):
    path = write_dump(tmp_path / "acts.h5", {"x": np.stack([hidden(0), hidden(1)], 1)})
    assert findings(path, "--layer-axis", 1, "--token-axis", 2)["outlier_tokens"]["tokens"] == [0]
    write_dump(path, {"x": hidden(0).swapaxes(0, 1), "image": np.ones((8, 3, 5, 5)), "pooled": np.ones((8, 64))})
    found = [axes(path, "--token-axis", 0, layer=layer) for layer in ("x", "image", "pooled")]
    assert found == [(1, 0, 2, 24), (0, None, 1, None), (0, None, 1, None)]


def test_scales_per_token_are_not_advised_if_tokens_come_last(tmp_path):
    path = write_dump(tmp_path / "acts.h5", {"x": hidden(0).swapaxes(1, 2)})
    assert "use 16 bits" in findings(path, "--token-axis", 2)["outlier_tokens"]["message"]
