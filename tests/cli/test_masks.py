"""What counts as an attention mask."""

import numpy as np
import pytest
from harness import candidates, cli, report, scales, warning_codes, write_dump

SCORES = np.random.default_rng(0).normal(scale=3, size=(4, 2, 16, 16)).astype("f4")
HIDDEN = np.broadcast_to(np.arange(16) >= 13, SCORES.shape)


def masked(mask):
    return SCORES + np.where(HIDDEN, mask, 0).astype("f4")


@pytest.mark.parametrize("mask", [-1e4, -5e4, -65504, -1e6, -1e9, np.finfo("f4").min])
def test_every_mask_that_capture_knows_is_flagged_and_can_be_left_out(tmp_path, mask):
    dump = write_dump(tmp_path / "a.h5", {"x": masked(mask), "y": SCORES[~HIDDEN]})
    result = report("inspect", dump)
    assert warning_codes(result) == {"mask_values": ["x"]}
    assert result["layers"]["x"]["masked"] == HIDDEN.sum()
    assert result["layers"]["x"]["min_unmasked"] == SCORES[~HIDDEN].min()
    for method in ("mse", "kl-nvidia"):
        layers = scales(dump, "--ignore-masks", "--method", method)
        assert layers["x"]["scale"] == layers["y"]["scale"]


@pytest.mark.parametrize("values", [masked(-1e4).astype("f2"), (masked(-1e4).view("u4") & 0xFFFF0000).view("f4")])
def test_berts_mask_survives_rounding_to_16_bits(tmp_path, values):
    assert report("inspect", write_dump(tmp_path / "a.h5", {"x": values}))["layers"]["x"]["masked"] == HIDDEN.sum()


def test_exact_errors_groups_and_summaries_leave_out_the_same_values(tmp_path):
    dump = write_dump(tmp_path / "a.h5", {"x": masked(-1e4), "z": SCORES})
    clean = write_dump(tmp_path / "b.h5", {"x": SCORES[~HIDDEN], "z": SCORES})
    flags = ["--group", "*", "--method", "kl-nvidia", "--exact"]
    found, expected = candidates(dump, *flags, "--ignore-masks"), candidates(clean, *flags)
    assert found["kl-nvidia"]["sqnr_db"] == pytest.approx(expected["kl-nvidia"]["sqnr_db"])
    cli("summarize", dump, "-o", tmp_path / "a.calsum")
    assert warning_codes(report("inspect", tmp_path / "a.calsum")) == {"mask_values": ["x"]}


def massive_activation():
    values = np.random.default_rng(0).normal(size=(8, 32, 64)).astype("f4")
    values[:, 0, 5] = -10000
    return values


def wide_channel():
    values = massive_activation()
    values[..., 5] = -12000
    return values


@pytest.mark.parametrize(
    "values",
    [
        massive_activation(),
        wide_channel(),
        4000 * SCORES,
        SCORES - 20000,
        masked(-1e4).astype("i2"),
        masked(-5000),
    ],
    ids=["massive activation", "wide channel", "wide", "offset", "integers", "too weak"],
)
def test_large_activations_are_no_masks(tmp_path, values):
    dump = write_dump(tmp_path / "a.h5", {"x": values})
    result = report("inspect", dump, "--ignore-masks")
    assert result["layers"]["x"]["count"] == values.size
    assert ("masks_uncertain" in warning_codes(result)) == (values.min() < -9800)
    assert "mask_values" not in warning_codes(report("inspect", dump))
