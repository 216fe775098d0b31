"""Trees of .npy files, .npz archives and safetensors files give what the same values give in HDF5."""

import json
import resource
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import storage
from containers import (
    NUMPY_WRITERS,
    ONES,
    WRITERS,
    npy_bytes,
    npy_with_header,
    whole_numbers,
    write_deflated_npz,
    write_npz,
    write_safetensors,
    write_tree,
)
from harness import (
    CLI,
    SANITIZED,
    cli,
    contents,
    refusal,
    report,
    scales,
    warning_codes,
    warning_messages,
    write_dump,
)


def answers(*arguments):
    found = report("inspect", *arguments)
    return found["layers"], found["skipped"], warning_codes(found), scales(*arguments)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("pattern", ["batch_{n}/{layer}", "{layer}/batch_{n}", "image_{n}/net/{layer}"])
def test_the_same_paths_give_the_same_answers(tmp_path, write, pattern):
    layers = {"loss": np.float32(1), "none": np.zeros((0, 3), "f4"), "flags": np.ones((2, 3), bool)}
    for n in (10, 1, 2):
        batch = {"conv": whole_numbers((2, 3, 80, 90), n), "token_ids": np.arange(6).reshape(2, 3)}
        # This layer misses a batch, and must keep its sample numbers.
        batch |= {} if n == 1 else {"block/fc": whole_numbers((2, 7), n)}
        layers |= {pattern.format(layer=name, n=n): values for name, values in batch.items()}
    ours, hdf5 = write(tmp_path / "acts", layers), write_dump(tmp_path / "a.h5", layers)
    for flags in ([], ["--exclude-sample", 2]):
        assert answers(ours, *flags) == answers(hdf5, *flags)
    assert len(scales(ours)) == 2


@pytest.mark.parametrize("write", WRITERS[1:])
def test_files_pool_in_natural_order(tmp_path, write):
    for n in (1, 2, 10):
        write(tmp_path / f"request_{n}", {"/hidden/out": np.full((1, 4), n, "f4"), "token_ids": np.arange(4)})
    found = report("inspect", tmp_path, "--exclude-sample", 2)
    assert (found["layers"]["hidden/out"]["sum"], found["skipped"]) == (12, {"token_ids": "side_data"})


def test_an_archive_keeps_the_order_of_its_arrays(tmp_path):
    assert list(scales(write_npz(tmp_path / "a", {"stem": ONES, "head": ONES}))) == ["stem", "head"]


@pytest.mark.parametrize("suffix", ["npy", "npz"])
def test_unnamed_arrays_of_different_layers_are_never_pooled(tmp_path, suffix):
    for layer in ("conv", "fc"):
        (tmp_path / layer).mkdir()
        for n in range(2):
            (np.save if suffix == "npy" else np.savez)(tmp_path / layer / f"batch_{n}.{suffix}", ONES)
    for inputs in (
        [tmp_path],
        sorted(tmp_path.iterdir()),
        list(tmp_path.glob("*/*")),
        [tmp_path, tmp_path / "fc"],
    ):
        found = report("inspect", *inputs)
        assert {name: layer["count"] for name, layer in found["layers"].items()} == {"conv": 12, "fc": 12}
        assert found["warnings"] == []
    assert list(scales(".", cwd=tmp_path / "fc")) == ["fc"]


def test_one_array_is_named_after_its_file_and_folders_pool(tmp_path):
    runs = [write_tree(tmp_path / run, {"batch_0/conv.1": ONES}) for run in ("monday", "tuesday")]
    assert list(scales(runs[0] / "batch_0/conv.1.npy")) == ["conv.1"]
    assert report("inspect", *runs)["layers"]["conv.1"]["shape"] == [4, 3]


def test_links_are_aliases_or_named_in_a_warning(tmp_path):
    tree = write_tree(tmp_path / "acts", {"batch_0/conv": ONES})
    (tree / "batch_0/alias.npy").symlink_to("conv.npy")
    (tree / "batch_1").symlink_to(write_tree(tmp_path / "elsewhere", {"conv": ONES}))
    found = report("inspect", tree)
    assert (list(found["layers"]), found["skipped"]) == (["conv"], {"batch_0/alias": "alias"})
    assert "batch_1/conv.npy" in warning_messages(found)["dumps_passed_over"]


@pytest.mark.parametrize("write", WRITERS)
def test_every_type_in_both_byte_orders(tmp_path, write):
    values = np.abs(whole_numbers((3, 50)))
    codes = [
        order + code
        for order in "<>"
        for code in ["f2", "f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
    ]
    layers = {f"x{index}": values.astype(code) for index, code in enumerate(codes)}
    assert answers(write(tmp_path / "acts", layers)) == answers(write_dump(tmp_path / "a.h5", layers))


@pytest.mark.parametrize(
    ("name", "dtype", "descr", "flags", "warnings"),
    [
        ("bf16", "BF16", "<V2", [], {"assumed_bfloat16": ["x"]}),
        ("bf16", "BF16", ">V2", ["--read-as", "bfloat16"], {}),
        ("bf16", "BF16", "<u2", ["--read-as", "bfloat16"], {}),
        ("e4m3", "F8_E4M3", "<V1", ["--read-as", "fp8-e4m3"], {}),
        ("e5m2", "F8_E5M2", "<f1", [], {}),
    ],
)
def test_bfloat16_and_float8(tmp_path, name, dtype, descr, flags, warnings):
    """The descriptions are those that NumPy writes for the types of ml_dtypes."""
    values = np.clip(whole_numbers((4, 9)), -8, 7)
    bits = storage.encode(values, name)[0]
    header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': (4, 9), }}"
    stored = bits.byteswap() if descr[0] == ">" else bits
    (tmp_path / "x.npy").write_bytes(npy_with_header(header, stored.tobytes()))
    expected = scales(write_dump(tmp_path / "a.h5", {"x": values}))
    assert scales(write_safetensors(tmp_path / "a", {"x": bits}, dtype)) == expected
    assert scales(tmp_path / "x.npy", *flags) == expected
    assert warning_codes(report("inspect", tmp_path / "x.npy", *flags)) == warnings


def test_bytes_of_no_stated_type_are_not_guessed(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((2, 3), "u1").view("V1"))
    cause, message = refusal(tmp_path / "x.npy")
    assert (cause, "fp8-e4m3" in message) == ("no_layers", True)


def test_what_is_no_real_number_is_skipped(tmp_path):
    others = {
        "text": np.array(["a", "b"]),
        "complex": np.ones(2, "c8"),
        "dates": np.zeros(2, "M8[s]"),
        "records": np.zeros(2, [("it's ]", "f4", (2,)), ("b", [("c", "i2")])]),
    }
    path = write_npz(tmp_path / "a", {"x": ONES, **others})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("notes.txt", "captured on Monday")
    assert report("inspect", path)["skipped"] == dict.fromkeys([*others, "notes.txt"], "not_numeric")


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_format_versions(tmp_path, version):
    (tmp_path / "x.npy").write_bytes(npy_bytes(ONES, version))
    assert report("inspect", tmp_path)["layers"]["x"]["sum"] == 6


def test_headers_of_other_writers(tmp_path):
    header = '{"shape":(2L,3L),"fortran_order":False,"descr":"f4"}\n'
    (tmp_path / "x.npy").write_bytes(npy_with_header(header, ONES.tobytes()))
    assert report("inspect", tmp_path)["layers"]["x"]["sum"] == 6


@pytest.mark.parametrize("write", [write_npz, write_deflated_npz])
def test_zip64(tmp_path, monkeypatch, write):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    path = write(tmp_path / "a", {"x": ONES, "y": 2 * ONES})
    assert b"PK\x06\x06" in path.read_bytes()
    assert [layer["sum"] for layer in report("inspect", path)["layers"].values()] == [6, 12]


@pytest.mark.parametrize("write", NUMPY_WRITERS)
@pytest.mark.parametrize(
    ("shape", "code"),
    [((5, 7), ">f8"), ((6, 5, 1, 1), "i1"), ((300, 5000), "f2"), ((9, 70, 41, 50), "f4"), ((1_100_000, 2), ">f2")],
)
def test_fortran_order(tmp_path, write, shape, code):
    values = whole_numbers(shape).astype(code)
    ours = write(tmp_path / "acts", {"x": np.asfortranarray(values)})
    hdf5 = write_dump(tmp_path / "a.h5", {"x": values})
    assert answers(ours, "--exclude-sample", 3) == answers(hdf5, "--exclude-sample", 3)
    for axis in range(1, len(shape)):
        assert scales(ours, "--axis", axis, "--method", "minmax") == scales(
            hdf5, "--axis", axis, "--method", "minmax"
        )


@pytest.mark.parametrize("write", NUMPY_WRITERS)
@pytest.mark.parametrize("order", "CF")
def test_reading_options(tmp_path, write, order):
    layers = {f"hidden/{n}": np.asarray(whole_numbers((4, 3, 100_000), n), order=order) for n in range(2)}
    layers["hidden/1"][2:] = layers["hidden/1"][1, :, 50:] = 0
    ours, hdf5 = write(tmp_path / "acts", layers), write_dump(tmp_path / "a.h5", layers)
    for flags in ([], ["--batch-level", 1, "--layer-axis", 1], ["--layer-axis", 0], ["--drop-trailing-fill"]):
        assert answers(ours, *flags) == answers(hdf5, *flags)


@pytest.mark.parametrize("write", WRITERS)
def test_summaries_held_out_data_and_projects(tmp_path, write):
    layers = {f"batch_{n}/{name}": whole_numbers((2, 40), n) for n in range(3) for name in "xy"}
    ours, hdf5 = write(tmp_path / "acts", layers), write_dump(tmp_path / "a.h5", layers)
    cli("summarize", ours, "-o", tmp_path / "a.calsum")
    project = {"format": "calibscope-project", "version": 1, "inputs": [ours.name]}
    (tmp_path / "a.calibscope").write_text(json.dumps(project))
    assert answers(tmp_path / "a.calsum")[2:] == answers(tmp_path / "a.calibscope")[2:] == answers(hdf5)[2:]
    compared = [report("compare", hdf5, "--held-out", held_out)["layers"] for held_out in (ours, hdf5)]
    assert compared[0] == compared[1]


def test_summaries_of_batch_folders_merge(tmp_path):
    tree = write_tree(
        tmp_path / "acts", {f"batch_{n}/{x}": whole_numbers((2, 40), n) for n in range(2) for x in "xy"}
    )
    shards = [tmp_path / f"{n}.calsum" for n in range(2)]
    for n, shard in enumerate(shards):
        cli("summarize", tree / f"batch_{n}", "-o", shard)
    assert answers(*shards) == answers(tree)


def test_hdf5_files_and_summaries_come_first_in_a_folder(tmp_path):
    (tmp_path / "dumps").mkdir()
    hdf5 = write_dump(tmp_path / "dumps/acts.h5", {"x": ONES})
    write_npz(tmp_path / "inputs", {"image": ONES})
    write_safetensors(tmp_path / "model", {"weight": ONES})
    assert answers(tmp_path) == answers(hdf5)
    write_npz(tmp_path / "batch_1", {"x": ONES})
    assert warning_messages(report("inspect", tmp_path))["dumps_passed_over"].startswith("Ignoring batch_1.npz: ")

    tree = write_tree(tmp_path / "tree", {"y": ONES})
    cli("summarize", hdf5, "-o", tree / "a.calsum")
    found = report("inspect", tree)
    assert (list(found["layers"]), list(warning_codes(found))) == (["x"], ["dumps_passed_over"])


def test_kinds_are_not_mixed(tmp_path):
    archive = write_npz(tmp_path / "batch_0", {"x": ONES})
    write_tree(tmp_path / "more", {"x": ONES})
    cause, message = refusal(tmp_path)
    assert (cause, "batch_0.npz is a NumPy .npz file" in message, "x.npy is a" in message) == (
        "bad_file",
        True,
        True,
    )
    assert "one format" in refusal(write_dump(tmp_path / "a.h5", {"x": ONES}), archive)[1]


def test_deeper_archives_are_named(tmp_path):
    (tmp_path / "old").mkdir()
    for stem in ("a", "old/b"):
        write_npz(tmp_path / stem, {"x": ONES})
    found = report("inspect", tmp_path)
    assert found["layers"]["x"]["count"] == 6
    assert "old/b.npz" in warning_messages(found)["dumps_passed_over"]


@pytest.mark.parametrize("write", WRITERS)
def test_no_output_replaces_one(tmp_path, write):
    dump = write(tmp_path / "acts", {"x": ONES})
    other = write_dump(tmp_path / "a.h5", {"x": ONES})
    before = contents(tmp_path)
    for source in (dump, other):
        for command in ("calibrate", "summarize"):
            target = dump / "x.npy" if dump.is_dir() else dump
            assert "is not overwritten" in cli(command, source, "-o", target, status=1).stderr
    assert contents(tmp_path) == before


def test_thousands_of_files_need_few_descriptors(tmp_path):
    write_tree(tmp_path, {f"batch_{n}/layer{index}": ONES for n in range(60) for index in range(50)})
    result = report(
        "inspect",
        tmp_path,
        "--threads",
        4,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
    )
    assert [layer["count"] for layer in result["layers"].values()] == [360] * 50


@pytest.mark.skipif(SANITIZED, reason="the sanitizers have memory of their own")
@pytest.mark.parametrize("order", "CF")
def test_a_large_deflated_array_is_streamed(tmp_path, order):
    path = write_deflated_npz(tmp_path / "a", {"x": np.ones((64, 1024, 1024), "f4", order)})
    # A child inherits its parent's peak, so a fresh Python starts it.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    kilobytes = subprocess.check_output([sys.executable, "-c", measure, CLI, "calibrate", path, "--threads", "2"])
    assert int(kilobytes) < 80_000
