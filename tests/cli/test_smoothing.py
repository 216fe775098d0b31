"""Smoothing factors, alpha and channel means, checked against NumPy."""

import numpy as np
import pytest
from harness import candidates, cli, report, scales, warning_codes, warning_messages, write_dump
from kernel_dumps import CPU, activations, one_layer, weights
from scale_schema import exported

ALPHAS = [None, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]


def rows_of(x):
    return x.reshape(-1, x.shape[-1]).astype(np.float64)


def floor_quantile(x):
    rows = rows_of(x)[:, np.nanmax(abs(rows_of(x)), axis=0) > 0]
    return 0.95 if np.median(np.nanmax(abs(rows), axis=0) / np.sqrt(np.nanmean(rows**2, axis=0))) >= 6 else 0.5


def factors_of(x, w, alpha, floor=True, whole=None):
    if alpha is None:
        return np.ones(x.shape[-1])
    peaks = np.nanmax(abs(rows_of(x)), axis=0)
    if floor:
        share = floor_quantile(x if whole is None else whole)
        peaks = np.maximum(peaks, np.quantile(peaks, share) or np.quantile(peaks[peaks > 0], share))
    largest = abs(w).max(1).astype(np.float64)
    factors = peaks**alpha / np.maximum(largest, 1e-5 * largest.max()) ** (1 - alpha)
    return factors / np.median(factors)


def range_of(x, factors):
    return min((rows_of(x) / factors).min(), 0), max((rows_of(x) / factors).max(), 0)


def best_alpha(x, w, bias=True, float_weights=False, floor=True, clipping=True, relu=True):
    """For uint8. With all columns sampled, the weights' term is the full sum."""
    gains = (w.astype(np.float64) ** 2).sum(1)
    power = rows_of(x).var(0) if bias else (rows_of(x) ** 2).mean(0)

    def cost(alpha):
        s = factors_of(x, w, alpha, floor)
        low, high = range_of(x, s)
        total = ((high - low) / 255) ** 2 / 12 * (s**2 * gains).sum()
        if not float_weights:
            total += ((abs(w * s[:, None]).max(0) / 127) ** 2).sum() / 12 * (power / s**2).sum()
        halves = np.split(x, [len(x) // 2])
        for seen, unseen in (halves, halves[::-1]) if clipping else ():
            s = factors_of(seen, w, alpha, floor, x)
            low, high = range_of(seen, s)
            total += (((rows_of(unseen) - rows_of(unseen).clip(low * s, high * s)) ** 2).mean(0) * gains).sum() / 2
        return total / 3 if alpha is None and relu and x.min() >= 0 else total

    return min(ALPHAS, key=cost)


@pytest.mark.parametrize("alpha", [0, 0.55, 1])
@pytest.mark.parametrize("silent", [0, 14])
def test_factors_range_and_means_are_numpys(tmp_path, alpha, silent):
    x, w = activations(1), weights(1)
    x[..., 24 - silent :] = 0
    w[7] = 0
    entry = exported(one_layer(tmp_path / "x.h5", x, w), *CPU, "--smooth", alpha)["layers"]["x"]
    factors = factors_of(x, w, alpha)
    assert entry["alpha"] == alpha
    assert entry["smoothing"] == pytest.approx(factors, rel=1e-6)
    assert (entry["min"], entry["max"]) == pytest.approx(range_of(x, factors), rel=1e-6)
    assert entry["channel_means"] == pytest.approx(rows_of(x).mean(0), rel=1e-9, abs=1e-10)


def test_auto_picks_numpys_alpha_and_every_term_counts(tmp_path):
    chosen = []
    decisive, others = (
        set(),
        {"bias": False, "float_weights": True, "floor": False, "clipping": False, "relu": False},
    )
    for seed in range(24):
        x, w = activations(seed, outlier=[1, 4, 40][seed % 3]), weights(seed)
        x[..., 10:16] *= 0.02
        x[seed % 8, 0, seed] *= 1 + seed % 4
        x += seed % 2 * 3
        x = x.clip(0) if seed % 5 == 0 else x
        dump = one_layer(tmp_path / "x.h5", x, w)
        chosen.append(best_alpha(x, w))
        assert scales(dump, *CPU)["x"].get("alpha") == chosen[-1]
        assert scales(dump, *CPU, "--bias-correction", "off")["x"].get("alpha") == best_alpha(x, w, bias=False)
        assert scales(dump, *CPU, "--weights", "float")["x"].get("alpha") == best_alpha(x, w, float_weights=True)
        for term, value in others.items():
            if best_alpha(x, w, **{term: value}) != chosen[-1]:
                decisive.add(term)
    assert decisive == set(others)
    assert None in chosen
    assert len(set(chosen)) > 3


def test_in_a_layer_of_rare_spikes_few_channels_count_as_wide(tmp_path):
    x, w = activations(0, shape=(8, 200, 24)), weights(0)
    x *= np.where(np.random.default_rng(0).random(x.shape) < 0.01, 30, 1)
    assert floor_quantile(x) == 0.95
    dump = one_layer(tmp_path / "x.h5", x, w)
    np.testing.assert_allclose(
        scales(dump, *CPU, "--smooth", "0.5")["x"]["smoothing"], factors_of(x, w, 0.5), 1e-5
    )
    assert scales(dump, *CPU)["x"].get("alpha") == best_alpha(x, w)


def test_the_kernel_axis_counts_whatever_the_layout_and_the_viewed_axis(tmp_path):
    x, w = activations(3), weights(3)
    expected = scales(one_layer(tmp_path / "a.h5", x, w), *CPU)["x"]
    assert "smoothing" in expected
    layouts = [
        (x.transpose(0, 2, 1), {"kernel_axis": -2, "batches": 3}),
        (x.transpose(1, 0, 2), {"sample_axis": 1, "chunks": (5, 3, 7)}),
    ]
    for values, options in layouts:
        entry = scales(one_layer(tmp_path / "b.h5", values, w, **options), *CPU, "--channel-axis", 0)["x"]
        for key in ("alpha", "smoothing", "channel_means", "scale", "zero_point"):
            assert entry[key] == expected[key]


def test_threads_change_no_bit(tmp_path):
    x = activations(4, (64, 256, 96))
    dump = one_layer(tmp_path / "x.h5", x, weights(4, 96), batches=16)
    entries = [scales(dump, *CPU, "--threads", threads)["x"] for threads in (1, 2, 7)]
    assert entries[0]["alpha"] == best_alpha(x, weights(4, 96))
    for key in ("smoothing", "channel_means", "scale", "zero_point"):
        assert entries[0][key] == entries[1][key] == entries[2][key]


def test_excluded_samples_masks_and_non_finite_values_are_left_out(tmp_path):
    x, w = activations(5), weights(5)
    x[3, 2, 1] = np.nan
    expected = scales(one_layer(tmp_path / "a.h5", x, w), *CPU, "--smooth", 0.6)["x"]
    assert expected["smoothing"] == pytest.approx(factors_of(x, w, 0.6), rel=1e-6)
    assert expected["channel_means"] == pytest.approx(np.nanmean(rows_of(x), 0), abs=1e-9)
    for left_out in (np.inf, -65504):
        x[3, 2, 1] = left_out
        dump = one_layer(tmp_path / "b.h5", np.concatenate([100 * x[:1], x]), w)
        entry = scales(dump, *CPU, "--smooth", 0.6, "--exclude-sample", 0, "--ignore-masks")["x"]
        for key in ("smoothing", "channel_means", "scale"):
            assert entry[key] == expected[key]
    assert "non_finite" not in warning_codes(
        report("compare", dump, *CPU, "--exclude-sample", 0, "--ignore-masks")
    )


def test_every_measurement_is_of_the_smoothed_values(tmp_path):
    x, other, w = activations(6), activations(6)[::-1] * 1.1, weights(6)
    dump, held_out = one_layer(tmp_path / "x.h5", x, w), one_layer(tmp_path / "h.h5", other, None)
    factors = np.float32(scales(dump, *CPU)["x"]["smoothing"])
    divided = (
        write_dump(tmp_path / "d.h5", {"x": x / factors}),
        write_dump(tmp_path / "e.h5", {"x": other / factors}),
    )
    flags = ("--exact", "--method", "mse", "--method", "percentile-onnxruntime", "--held-out")
    smoothed = candidates(dump, *CPU, *flags, held_out)
    for method, expected in candidates(divided[0], "--type", "uint8", *flags, divided[1]).items():
        assert smoothed[method]["scale"] == expected["scale"]
        assert smoothed[method]["sqnr_db"] == pytest.approx(expected["sqnr_db"])
        assert smoothed[method]["held_out"] == pytest.approx(expected["held_out"])
    narrow = one_layer(tmp_path / "n.h5", other[..., :20], None)
    assert (
        "24 smoothing factors"
        in warning_messages(report("compare", dump, *CPU, "--held-out", narrow))["held_out_failed"]
    )


def test_files_may_repeat_the_weights(tmp_path):
    x, w = activations(7), weights(7)
    parts = one_layer(tmp_path / "a.h5", x[:4], w), one_layer(tmp_path / "b.h5", x[4:], w[::-1])
    assert scales(*parts, *CPU, "--smooth", 0.5)["x"]["smoothing"] == pytest.approx(
        factors_of(x, w, 0.5), rel=1e-6
    )


def test_smoothing_does_not_hide_a_faulty_sample(tmp_path):
    x = activations(8)
    x[6] *= 50
    assert "--exclude-sample 6" in cli("calibrate", one_layer(tmp_path / "x.h5", x, weights(8)), *CPU).stderr
