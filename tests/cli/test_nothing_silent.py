"""Files that are passed over, datasets that are pooled, and flags that have no effect."""

import numpy as np
import pytest
from harness import cli, report, warning_codes, warning_messages, write_dump

VALUES = np.arange(1, 13, dtype="f4").reshape(3, 4)


def dump_at(path, layers=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_dump(path, {"x": VALUES} if layers is None else layers)


@pytest.fixture
def ranks(tmp_path):
    for rank in range(2):
        dump_at(tmp_path / f"run/rank{rank}/acts.h5")
    return tmp_path / "run"


def test_a_stray_dump_does_not_hide_the_ranks_silently(ranks):
    assert report("inspect", ranks)["warnings"] == []
    dump_at(ranks / "stray.h5")
    message = warning_messages(report("inspect", ranks))["dumps_passed_over"]
    assert message.startswith("Ignoring rank0/acts.h5, rank1/acts.h5: ")
    assert "also contains stray.h5" in message
    assert report("inspect", ranks, ranks / "rank0", ranks / "rank1")["warnings"] == []


def test_a_stray_file_without_layers_names_what_it_hides(ranks):
    dump_at(ranks / "labels.h5", {"labels": [1, 2]})
    assert "Ignoring rank0/acts.h5" in cli("inspect", ranks, status=1).stderr


def test_deeper_folders_links_and_summaries_are_named_too(ranks, tmp_path):
    dump_at(ranks / "rank1/retry/acts")
    (ranks / "rank2").symlink_to(dump_at(tmp_path / "scratch/acts.h5").parent)
    (ranks / "circle").symlink_to(ranks)
    (ranks / "rank3").mkdir()
    cli("summarize", ranks / "rank0", "-o", ranks / "rank3/acts.calsum")
    messages = warning_messages(report("inspect", ranks))
    assert messages["dumps_passed_over"].startswith("Ignoring rank1/retry/acts, rank2/acts.h5: ")
    assert messages["summaries_passed_over"].startswith("Ignoring rank3/acts.calsum: ")


def test_a_stray_summary_does_not_hide_the_shards_silently(ranks, tmp_path):
    (tmp_path / "shards/node").mkdir(parents=True)
    for name in ("old.calsum", "node/a.calsum"):
        cli("summarize", ranks, "-o", tmp_path / "shards" / name)
    assert "node/a.calsum" in warning_messages(report("inspect", tmp_path / "shards"))["summaries_passed_over"]


@pytest.mark.parametrize(
    "suffix",
    ["JPEG", "bmp", "gif", "webp", "tif", "tiff", "heic", "avif", "ppm", "pgm", "dcm", "nii.gz", "exr", "mp3",
     "ogg", "opus", "m4a", "aac", "sph", "aiff", "avi", "mov", "mkv", "webm", "mpg", "ts"],
)  # fmt: skip
@pytest.mark.parametrize("path", ["{file}/conv", "conv/{file}"])
def test_a_media_file_name_is_a_sample(tmp_path, suffix, path):
    layers = {path.format(file=f"{name}.{suffix}"): VALUES for name in ("cat", "dog")}
    found = report("inspect", write_dump(tmp_path / "a.h5", layers))["layers"]
    assert {name: layer["shape"] for name, layer in found.items()} == {"conv": [2, 3, 4]}


def test_a_module_that_is_named_like_a_suffix_stays_a_layer(tmp_path):
    names = ["decoder.conv", "decoder.mid", "decoder.ppm", "encoder.conv", "head", "net.mp2", "net.mp3"]
    assert list(report("inspect", write_dump(tmp_path / "a.h5", dict.fromkeys(names, VALUES)))["layers"]) == names


@pytest.mark.parametrize(
    ("flag", "fitting", "unfitting", "words"),
    [
        ("--batch-level", "1", "2", "Batch level 2 has no effect on a.h5"),
        ("--layer-axis", "-2", "2", "Layer axis 2 has no effect"),
        ("--channel-axis", "0", "-3", "Channel axis -3 has no effect"),
        ("--read-as", "bfloat16", "fp8-e4m3", "Reading as fp8-e4m3 has no effect"),
    ],
)
def test_a_reading_override_that_fits_no_layer_is_named(tmp_path, flag, fitting, unfitting, words):
    dump = write_dump(tmp_path / "a.h5", {"x/a": VALUES.astype("u2"), "y": VALUES})
    assert "unused_override" not in warning_codes(report("inspect", dump, f"{flag}={fitting}"))
    assert words in warning_messages(report("inspect", dump, f"{flag}={unfitting}"))["unused_override"]


def test_an_override_of_layers_that_are_not_selected_is_named(tmp_path):
    dump = write_dump(tmp_path / "a.h5", {"x": VALUES, "y": VALUES})
    flags = ["--layer", "x", "--override", "y=int16"]
    assert "--override 'y=int16'" in warning_messages(report("compare", dump, *flags))["unmatched_pattern"]
    assert report("compare", dump, *flags, "--group", "*")["warnings"] == []


def test_diagnose_names_the_scales_that_it_could_not_check_in_its_json(tmp_path):
    dump = write_dump(tmp_path / "a.h5", {"x": VALUES, "y": VALUES, "z": VALUES * np.nan})
    (tmp_path / "t.cache").write_text("TRT-1-A\nx: 3dc18306\ny: 00000000\n")
    failed = report("diagnose", dump, "--import", tmp_path / "t.cache", status=3)["failed"]
    assert {name: failure["cause"] for name, failure in failed.items()} == {"y": "no_scale", "z": "no_scale"}
    assert "comes out as 0" in failed["y"]["message"]
    assert warning_codes(report("diagnose", dump))["not_checked"] == ["z"]
