"""Misnamed, damaged and lying .npy, .npz and safetensors files are refused with their cause."""

import json
import os
import pickle
import struct
import zipfile

import numpy as np
import pytest
from containers import (
    NUMPY_WRITERS,
    ONES,
    WRITERS,
    npy_bytes,
    npy_with_header,
    safetensors_bytes,
    whole_numbers,
    write_npz,
    write_safetensors,
    write_tree,
)
from harness import contents, refusal, report


def failure(path, layer, *flags):
    """Of one layer, beside the layer "good"."""
    found = report("inspect", path, *flags, status=3)
    assert found["layers"]["good"]["count"] > 0
    error = found["failed"][layer]
    assert f", layer {layer}: " in error["message"]
    return error["cause"], error["message"]


def write_members(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_misnamed_file_says_what_it_is(tmp_path):
    for write, cause in ((write_tree, "not_hdf5"), (write_npz, "zip_archive"), (write_safetensors, "not_hdf5")):
        path = write(tmp_path / "acts", {"x": ONES})
        path = path / "x.npy" if path.is_dir() else path
        advice = f"rename it to end in {path.suffix}"
        for suffix in {".h5", ".npz", ".safetensors"} - {path.suffix}:
            path = path.rename(path.with_suffix(suffix))
            found = refusal(path)
            assert advice in found[1]
            assert found[0] == cause or suffix != ".h5"


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_pickles_are_refused_and_never_run(tmp_path):
    trap = Trap(tmp_path / "sprung")
    for write in NUMPY_WRITERS:
        path = write(tmp_path / "acts", {"good": ONES, "x": np.array([trap])})
        assert "never loaded" in failure(path, "x")[1]
    (folder := tmp_path / "torch").mkdir()
    write_members(folder / "new.pt", {"new/data.pkl": pickle.dumps(trap)})
    (folder / "old.pt").write_bytes(pickle.dumps(trap, 2))
    for path in (folder / "new.pt", folder / "old.pt", folder):
        assert "never loaded" in refusal(path)[1]
    assert "never loaded" in refusal((folder / "new.pt").rename(folder / "new.npz"))[1]
    assert not trap.path.exists()


def lying(shape="(2, 3)", descr="'<f4'", more=""):
    return npy_with_header(
        f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, {more}}}", ONES.tobytes()
    )


BAD_ARRAYS = {
    "cut values": (npy_bytes(ONES)[:-1], "truncated", "24 bytes, but it has 23"),
    "cut header": (npy_bytes(ONES)[:40], "truncated", "within its header"),
    "two arrays": (2 * npy_bytes(ONES), "bad_file", "longer than its header says"),
    "huge shape": (lying("(1000000000, 1000000)"), "truncated", "4000000000000000 bytes"),
    "overflow": (lying(f"({2**62}, 4, 6)"), "bad_file", "too large"),
    "negative": (lying("(-2, -3)"), "bad_file", "whole numbers"),
    "many axes": (lying(f"({'1,' * 70} 6)"), "bad_file", "64 axes"),
    "code": (lying("__import__('os').getpid()"), "bad_file", "damaged header"),
    "repeated key": (lying(more="'shape': (6,)"), "bad_file", "duplicate key"),
    "missing key": (npy_with_header("{'descr': '<f4', 'shape': (2, 3)}", ONES.tobytes()), "bad_file", "lacks"),
    "long double": (lying(descr="'<f16'"), "bad_file", "<f16"),
    "huge header": (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", "over_limit", "4294967295 bytes"),
    "version": (b"\x93NUMPY\x04\x00" + npy_bytes(ONES)[8:], "bad_file", "version 4.0"),
}


@pytest.mark.parametrize("case", BAD_ARRAYS)
def test_a_bad_array_fails_its_whole_layer_and_no_other(tmp_path, case):
    content, cause, words = BAD_ARRAYS[case]
    tree = write_tree(tmp_path / "acts", {"good": ONES, "x/batch_0": ONES})
    (tree / "x/batch_1.npy").write_bytes(content)
    members = contents(tree)
    dumps = {
        "batch_1.npy": tree,
        "a.npz": write_members(tmp_path / "a.npz", members),
        "b.npz": write_members(tmp_path / "b.npz", members, zipfile.ZIP_DEFLATED),
    }
    for name, path in dumps.items():
        found, message = failure(path, "x")
        assert (found, name in message, words in message) == (cause, True, True), message


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty_file"), (b"version https://git-lfs.github.com/spec/v1\n", "git_lfs_pointer")],
)
def test_a_file_without_its_data_is_not_passed_over(tmp_path, content, cause):
    tree = write_tree(tmp_path / "acts", {"good": ONES, "x/batch_0": ONES})
    (tree / "x/batch_1.npy").write_bytes(content)
    assert failure(tree, "x")[0] == cause
    for write in (write_npz, write_safetensors):
        (folder := tmp_path / write.__name__).mkdir()
        write(folder / "batch_0", {"x": ONES})
        write(folder / "batch_1", {"x": ONES}).write_bytes(content)
        assert refusal(folder)[0] == cause


@pytest.mark.parametrize("write", WRITERS[1:])
def test_a_truncated_file_is_refused_wherever_it_ends(tmp_path, write):
    path = write(tmp_path / "a", {"x": ONES, "y": ONES})
    whole = path.read_bytes()
    for length in (*range(1, len(whole), 23), len(whole) - 1):
        path.write_bytes(whole[:length])
        cause, message = refusal(path)
        assert (cause, path.name in message) == ("truncated", True), (length, message)


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("order", "CF")
def test_a_changed_byte_fails_the_checksum(tmp_path, compression, order):
    # Deflate leaves noise as it is, so only the checksum can tell.
    noise = np.random.default_rng(0).integers(256, size=(3, 2, 400_000), dtype="u1")
    members = {"good.npy": npy_bytes(np.ones(4)), "x.npy": npy_bytes(np.asarray(noise, order=order))}
    path = write_members(tmp_path / "a.npz", members, compression)
    assert report("inspect", path)["layers"]["x"]["sum"] == noise.sum()
    damaged = bytearray(path.read_bytes())
    damaged[-1000] ^= 1
    path.write_bytes(damaged)
    for layer, flags in (("x", ["--threads", 4]), ("x/layer_0", ["--layer-axis", 0, "--layer", "*[d0]"])):
        cause, message = failure(path, layer, *flags)
        assert (cause, "CRC" in message) == ("damaged_chunk", True)


def with_directory_fields(path, **fields):
    """Changes what the archive's directory says of its last member."""
    content = bytearray(path.read_bytes())
    for name, value in fields.items():
        place = content.rindex(b"PK\x01\x02") + {"packed": 20, "size": 24, "offset": 42}[name]
        struct.pack_into("<I", content, place, value)
    path.write_bytes(content)
    return path


def test_a_lying_archive(tmp_path):
    def archive(compression=zipfile.ZIP_STORED, content=None):
        members = {"good.npy": npy_bytes(ONES), "x.npy": content or npy_bytes(ONES)}
        return write_members(tmp_path / "a.npz", members, compression)

    assert "overlap" in refusal(with_directory_fields(archive(), offset=0))[1]
    assert "outside the file" in refusal(with_directory_fields(archive(), offset=10**6))[1]
    assert "outside the file" in refusal(with_directory_fields(archive(), packed=10**6, size=10**6))[1]
    assert failure(with_directory_fields(archive(zipfile.ZIP_DEFLATED), size=10**9), "x")[0] == "bad_file"
    short = npy_bytes(whole_numbers((9, 9)))
    lengthened = with_directory_fields(archive(zipfile.ZIP_DEFLATED, short[:-8]), size=len(short))
    assert failure(lengthened, "x")[0] == "damaged_chunk"
    twice = write_members(tmp_path / "a.npz", {"x.npy": npy_bytes(ONES), "/x.npy": npy_bytes(ONES)})
    assert "two arrays named" in refusal(twice)[1]

    with zipfile.ZipFile(write_npz(tmp_path / "b", {"good": ONES}), "a") as other:
        other.writestr("x.npy", npy_bytes(ONES), zipfile.ZIP_BZIP2)
    assert failure(tmp_path / "b.npz", "x")[0] == "unknown_filter"


def tensor(start, end, shape=(2, 3), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}


BAD_HEADERS = {
    "overlap": ({"w": tensor(0, 24), "x": tensor(20, 44)}, "bad_file", "overlap"),
    "outside": ({"w": tensor(0, 24), "x": tensor(1000, 1024)}, "truncated", "x"),
    "gap": ({"x": tensor(24, 48)}, "bad_file", "gap before"),
    "rest": ({"x": tensor(0, 24)}, "bad_file", "24 bytes follow"),
    "shape": ({"x": tensor(0, 48)}, "bad_file", "x has 48 bytes"),
    "overflow": ({"x": tensor(0, 48, (2**32, 2**32, 12))}, "bad_file", "x has 48 bytes"),
    "negative": ({"x": tensor(0, 48, (-4, -3))}, "bad_file", "x.shape[0]"),
    "backwards": ({"x": tensor(48, 0)}, "bad_file", "x.data_offsets"),
    "no shape": ({"x": tensor(0, 48, None)}, "bad_file", "x.shape"),
    "twice": (
        f'{{"x": {json.dumps(tensor(0, 24))}, "x": {json.dumps(tensor(24, 48))}}}',
        "bad_file",
        "duplicate key",
    ),
    "not JSON": ('{"x": ', "bad_file", "not valid JSON"),
    "deep": ('{"x": ' + "[" * 100_000, "bad_file", "nested too deeply"),
}


@pytest.mark.parametrize("case", BAD_HEADERS)
def test_a_lying_safetensors_header(tmp_path, case):
    header, cause, words = BAD_HEADERS[case]
    (tmp_path / "a.safetensors").write_bytes(safetensors_bytes(header, bytes(48)))
    found, message = refusal(tmp_path / "a.safetensors")
    assert (found, words in message.partition("a.safetensors ")[2]) == (cause, True), message


def test_a_huge_safetensors_header_and_an_unknown_type(tmp_path):
    path = tmp_path / "a.safetensors"
    path.write_bytes((2**63).to_bytes(8, "little") + b"{}")
    assert refusal(path)[0] == "over_limit"
    path.write_bytes(safetensors_bytes({"good": tensor(0, 24), "x": tensor(24, 30, dtype="F8_E8M0")}, bytes(30)))
    assert "F8_E8M0" in failure(path, "x")[1]
