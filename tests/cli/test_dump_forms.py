"""One set of values gives the same answer however it is stored."""

import random

import h5py
import numpy as np
import pytest
import storage
from harness import cli, report, scales, warning_codes, write_dump

PATHS = (
    "{layer}/batch_{n}",
    "Step-{n}/{layer}",
    "batches/{n}/{layer}",
    "{layer}_batch{n}",
    "rank0/iter={n}/{layer}",
)
PIPELINES = [
    (),
    ("gzip",),
    ("shuffle", "gzip"),
    ("fletcher32",),
    ("fletcher32", "shuffle", "gzip"),
    ("gzip", "fletcher32"),
]
PIPELINES += [(*before, codec) for codec in storage.CODECS for before in ((), ("shuffle",))]


def write_somehow(choose, file, path, values):
    how = choose.choice(["contiguous", "compact", "chunked", "chunked", "chunked", "preallocated"])
    options = {"layout": h5py.h5d.COMPACT} if how == "compact" and values.size < 4000 else {}
    if how in ("chunked", "preallocated"):
        chunks = [choose.randint(1 + extent // 5, extent) for extent in values.shape]
        if how == "preallocated":
            chunks[0], options["spare_rows"] = 1, choose.choice([1, 1000])
        options.update(chunks=tuple(chunks), filters=choose.choice(PIPELINES))
    storage.write(file, path, values, choose.choice(storage.TYPES), **options)


def write_reached_somehow(choose, file, path, values, folder):
    how = choose.choice(["here", "here", "here", "linked", "virtual", "soft"])
    if how in ("here", "soft"):
        write_somehow(choose, file, path, values)
        if how == "soft":
            file[f"alias{choose.getrandbits(32)}"] = h5py.SoftLink("/" + path)
        return
    name = f"parts/{choose.getrandbits(32)}.h5"
    with h5py.File(folder / name, "w") as part:
        if how == "linked":
            write_somehow(choose, part, "data", values)
        else:
            storage.write(part, "data", values, "<f4", values.shape, choose.choice(PIPELINES))
    if how == "linked":
        file[path] = h5py.ExternalLink(name, "/data")
    else:
        layout = h5py.VirtualLayout((len(values) + choose.choice([0, 3]), *values.shape[1:]), "<f4")
        layout[: len(values)] = h5py.VirtualSource(name, "data", values.shape)
        file.create_virtual_dataset(path, layout)


@pytest.mark.parametrize("seed", range(120))
def test_random_combinations(tmp_path, seed):
    choose, numbers = random.Random(seed), np.random.default_rng(seed)
    shapes = {"conv": (9, 3, 5, choose.choice([4, 1500])), "block/fc": (9, 11)}
    layers = {name: numbers.integers(-7, 9, shape).astype(np.float32) for name, shape in shapes.items()}
    cuts = [0, *sorted(choose.sample(range(1, 9), choose.randint(0, 3))), 9]
    pattern, file_per_batch = choose.choice(PATHS), choose.random() < 0.4
    (tmp_path / "parts").mkdir()
    for batch in choose.sample(range(len(cuts) - 1), len(cuts) - 1):
        # Numbered 8, 9, 10, 11, so that only natural order is right.
        path = tmp_path / (f"acts{batch + 8}.h5" if file_per_batch else "acts.h5")
        options = (
            {} if path.exists() else {"userblock_size": choose.choice([0, 512]), "track_order": seed % 2 == 0}
        )
        with h5py.File(
            path, "r+" if path.exists() else "w", libver=choose.choice([None, ("v110", "v110")]), **options
        ) as file:
            for layer, values in layers.items():
                name = layer if file_per_batch else pattern.format(layer=layer, n=batch + 8)
                write_reached_somehow(choose, file, name, values[cuts[batch] : cuts[batch + 1]], tmp_path)

    found = report("inspect", tmp_path, "--threads", choose.randint(1, 3))["layers"]
    assert set(found) == set(layers)
    for name, values in layers.items():
        got = [found[name][key] for key in ("count", "min", "max", "sum", "zeros", "shape")]
        assert got == [
            values.size,
            values.min(),
            values.max(),
            values.sum(),
            (values == 0).sum(),
            list(values.shape),
        ]
    sample = choose.randrange(9)
    without = report("inspect", tmp_path, "--exclude-sample", sample)["layers"]["conv"]
    assert without["sum"] == np.delete(layers["conv"], sample, axis=0).sum()


def test_attributes_name_order_and_place_axes(tmp_path):
    values = np.arange(24, dtype=np.float32).reshape(4, 2, 3)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for batch in range(2):
            file[f"a/batch_{batch}"] = values + 100 * batch
            file[f"a/batch_{batch}"].attrs.update(
                name="/stem/Conv_output_0", order=1, sample_axis=1, channel_axis=-3, op_type="Conv"
            )
        file["z"] = values
        file["z"].attrs["order"] = 0
    found = report("inspect", tmp_path / "a.h5", "--exclude-sample", 3)["layers"]
    assert list(found) == ["z", "/stem/Conv_output_0"]
    conv = found["/stem/Conv_output_0"]
    assert (conv["shape"], conv["channel_axis"], conv["op_type"], conv["max"]) == ([4, 4, 3], 0, "Conv", 120)
    assert report("inspect", tmp_path / "a.h5", "--channel-axis", 1)["layers"]["z"]["channel_axis"] == 1


@pytest.mark.parametrize(("tracked", "order"), [(True, ["l10", "l2", "a"]), (False, ["a", "l2", "l10"])])
def test_display_order(tmp_path, tracked, order):
    with h5py.File(tmp_path / "a.h5", "w", track_order=tracked) as file:
        for name in ("l10", "l2", "a"):
            file[name] = [1.0, 2.0]
    assert list(scales(tmp_path / "a.h5")) == order


def test_a_dataset_for_each_image_is_one_sample(tmp_path):
    dump = write_dump(tmp_path / "a.h5", {f"{n}.jpg/conv": np.full((3, 4, 4), n, np.float32) for n in (1, 2, 10)})
    conv = report("inspect", dump, "--exclude-sample", 2)["layers"]["conv"]
    assert (conv["shape"], conv["channel_axis"], conv["max"]) == ([3, 3, 4, 4], 1, 2)


def test_a_last_batch_of_one_value_is_kept(tmp_path):
    dump = write_dump(tmp_path / "a.h5", {"p/batch_0": [[1.0], [2.0]], "p/batch_1": [[9.0]], "loss/batch_0": 0.5})
    found = report("inspect", dump)
    assert (found["layers"]["p"]["max"], found["skipped"]) == (9, {"loss/batch_0": "scalar"})


def test_ragged_rows_are_samples(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        rows = file.create_dataset("x", (3,), h5py.vlen_dtype(np.float32))
        rows[0], rows[2] = np.arange(70_000, dtype=np.float32), np.float32([-1, -2])
    assert report("inspect", tmp_path / "a.h5")["layers"]["x"]["count"] == 70_002
    assert report("inspect", tmp_path / "a.h5", "--exclude-sample", 0)["layers"]["x"]["max"] == -1


def test_masks_and_trailing_fill_can_be_left_out(tmp_path):
    dump = write_dump(tmp_path / "a.h5", {"x": np.float32([[1, -1e9], [-65504, -3], [0, 0]])})
    assert warning_codes(report("inspect", dump)) == {"mask_values": ["x"], "trailing_fill": ["x"]}
    found = report("inspect", dump, "--ignore-masks", "--drop-trailing-fill")
    assert (found["layers"]["x"]["count"], found["layers"]["x"]["min"], found["warnings"]) == (2, -3, [])


def test_a_folder_with_a_virtual_dataset_and_its_sources_counts_once(tmp_path):
    layout = h5py.VirtualLayout((4, 2), "f4")
    for rank in range(2):
        write_dump(tmp_path / f"rank{rank}.h5", {"x": np.ones((2, 2), "f4")})
        layout[rank::2] = h5py.VirtualSource(f"rank{rank}.h5", "x", (2, 2))
    with h5py.File(tmp_path / "all.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    assert report("inspect", tmp_path, tmp_path / "rank0.h5")["layers"]["x"]["count"] == 8


def test_a_broken_file_in_a_folder_is_not_passed_over(tmp_path):
    write_dump(tmp_path / "batch_0.h5", {"x": [1.0, 2.0]})
    (tmp_path / "batch_1.h5").touch()
    assert "batch_1.h5 is empty" in cli("inspect", tmp_path, status=1).stderr


def test_reads_while_a_writer_holds_the_lock_and_changes_nothing(tmp_path):
    path = tmp_path / "live.h5"
    with h5py.File(path, "w", libver=("v110", "v110")) as file:
        file["x"] = [[1.0, 2.0]]
        file.flush()
        before = path.read_bytes()
        assert warning_codes(report("inspect", path)) == {"not_closed": []}
        assert path.read_bytes() == before


@pytest.mark.parametrize("pattern", ["image_{n}/{layer}", "{layer}_batch{n}", "batches/{n}/{layer}"])
def test_a_layer_that_missed_an_input_keeps_the_sample_numbers(tmp_path, pattern):
    ran_on = {"x": (0, 1), "y": (0, 2), "z": (1, 2)}
    layers = {pattern.format(layer=name, n=n): np.full((1, 6), 10.0**n) for name in ran_on for n in ran_on[name]}
    found = report("inspect", write_dump(tmp_path / "a.h5", layers), "--exclude-sample", 1)["layers"]
    assert {name: layer["sum"] for name, layer in found.items()} == {"x": 6, "y": 606, "z": 600}


def test_a_file_for_each_layer_holds_the_same_samples(tmp_path):
    for name in "xy":
        write_dump(tmp_path / f"{name}.h5", {name: [[1.0], [2.0]]})
    found = report("inspect", tmp_path, "--exclude-sample", 1)["layers"]
    assert [layer["sum"] for layer in found.values()] == [1, 1]
