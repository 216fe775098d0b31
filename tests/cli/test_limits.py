"""Dumps that ask too much, under a cap on memory and time."""

import os
import resource
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import storage
from harness import SANITIZED, cli, parse, write_dump


def capped(path, *flags, status=0, megabytes=1024, command="inspect"):
    def limit():
        # The sanitizers reserve terabytes of address space.
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (200, 200))

    return parse(cli(command, path, "--json", "--threads", 2, *flags, status=status, preexec_fn=limit).stdout)


@pytest.fixture
def file(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as opened:
        opened["sound"] = np.float32([[1, 2]])
        yield opened


def failure_in(file):
    path = file.filename
    file.close()
    found = capped(path, status=3)
    assert list(found["layers"]) == ["sound"]
    assert "a.h5, layer x: " in found["failed"]["x"]["message"]
    return found["failed"]["x"]


def test_a_petabyte_with_rows_at_both_ends(file):
    dataset = file.create_dataset("x", (2**38, 1024), "f4", chunks=(1, 1024))
    dataset[0], dataset[-1] = 1, 2
    file.flush()
    layer = capped(file.filename)["layers"]["x"]
    assert (layer["count"], layer["sum"]) == (2048, 3072)


@pytest.mark.parametrize("codec", ["gzip", *storage.CODECS])
def test_a_chunk_that_inflates_past_its_size(file, codec):
    bomb = zlib.compress(bytes(1 << 28), 1) if codec == "gzip" else storage.compress(bytes(1 << 26), codec)
    storage.create(file, "x", (1 << 20,), h5py.h5t.IEEE_F32LE, (1 << 20,), (codec,)).write_direct_chunk((0,), bomb)
    assert failure_in(file)["cause"] == "damaged_chunk"


def test_a_chunk_beyond_the_limit(file):
    file.create_dataset("x", (10**9,), "f4", chunks=(10**9,), compression="gzip").id.write_direct_chunk((0,), b"x")
    assert "limit of 2 GiB" in failure_in(file)["message"]


def test_an_unknown_filter_is_named(file):
    dataset = file.create_dataset("x", (4,), "f4", compression=40000, allow_unknown_filter=True)
    dataset.id.write_direct_chunk((0,), bytes(16))
    assert "id 40000" in failure_in(file)["message"]


@pytest.mark.parametrize("how", ["link", "raw", "virtual"])
def test_data_in_a_pipe_does_not_hang(file, tmp_path, how):
    if how == "link":
        file["x"] = h5py.ExternalLink("pipe", "/x")
    elif how == "raw":
        file.create_dataset("x", (4,), "f4", external=[("pipe", 0, 16)])
    else:
        layout = h5py.VirtualLayout((4,), "f4")
        layout[:] = h5py.VirtualSource("pipe", "x", (4,))
        file.create_virtual_dataset("x", layout)
    file.flush()
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in failure_in(file)["message"]
    assert "not a regular file" in capped(tmp_path / "pipe", status=1)["error"]["message"]


def test_a_short_raw_file_is_not_padded_with_zeros(file, tmp_path):
    (tmp_path / "raw").write_bytes(bytes(8))
    file.create_dataset("x", (4,), "f4", external=[("raw", 0, 16)])
    assert failure_in(file)["cause"] == "truncated"


def test_a_partly_written_virtual_source_is_not_padded(file, tmp_path):
    with h5py.File(tmp_path / "part.h5", "w") as part:
        part.create_dataset("x", (4,), "f4", chunks=(2,))[:2] = 1
    layout = h5py.VirtualLayout((4,), "f4")
    layout[:] = h5py.VirtualSource("part.h5", "x", (4,))
    file.create_virtual_dataset("x", layout)
    assert "only partly written" in failure_in(file)["message"]


def test_a_virtual_dataset_of_itself(file):
    layout = h5py.VirtualLayout((4,), "f4")
    layout[:] = h5py.VirtualSource(".", "x", (4,))
    file.create_virtual_dataset("x", layout)
    assert "cycle" in failure_in(file)["message"]


def test_files_outside_the_folder_are_named(tmp_path):
    (tmp_path / "dump").mkdir()
    outside = write_dump(tmp_path / "outside.h5", {"x": [1.0, 2.0]})
    with h5py.File(tmp_path / "dump/a.h5", "w") as file:
        file["x"] = h5py.ExternalLink(str(outside), "/x")
    assert capped(tmp_path / "dump/a.h5")["other_files"] == [str(outside)]
    assert str(outside) in cli("calibrate", tmp_path / "dump/a.h5").stderr


def test_very_deep_nesting(file):
    file["/".join(["g"] * 200)] = [1.0, 2.0]
    file.flush()
    assert len(capped(file.filename)["layers"]) == 2
    file["/".join(["h"] * 5000)] = [1.0, 2.0]
    file.flush()
    assert "nested more than 256 deep" in capped(file.filename, status=1)["error"]["message"]


def test_too_many_layers(file):
    file.create_dataset("x", (1, 10**12), "f4", chunks=(1, 10))[0, :10] = 1
    file.flush()
    assert "more than 200 k layers" in capped(file.filename, "--layer-axis", 1, status=1)["error"]["message"]


def test_a_hundred_thousand_datasets_in_twenty_thousand_layers(tmp_path):
    values, space = np.float32([[1, 2]]), h5py.h5s.create_simple((1, 2))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for batch in range(5):
            group = file.create_group(f"batch_{batch}")
            for layer in range(20_000):
                h5py.h5d.create(group.id, b"l%d" % layer, h5py.h5t.IEEE_F32LE, space).write(space, space, values)
    layers = capped(tmp_path / "a.h5")["layers"]
    assert len(layers) == 20_000
    assert layers["l19999"]["sum"] == 15


def test_the_names_of_a_wide_group_are_not_read_again_for_each_member(tmp_path):
    def bytes_read():
        """By this process, and by its children that have ended."""
        return int(Path("/proc/self/io").read_text().split()[1])

    dump = write_dump(tmp_path / "a.h5", {f"{'x' * 3000}{i}": np.float32([[1, 2]]) for i in range(2000)})
    before = bytes_read()
    assert len(capped(dump)["layers"]) == 2000
    assert bytes_read() - before < 10 * dump.stat().st_size


def test_a_group_of_ten_thousand_layers(tmp_path):
    dump = write_dump(tmp_path / "a.h5", {f"x{i}": np.float32([[-1, i]]) for i in range(10_000)})
    layers = capped(dump, "--group", "*", "--method", "minmax", command="compare", megabytes=640)["layers"]
    assert [layer["candidates"][0]["max"] for layer in layers.values()] == [9999] * 10_000
