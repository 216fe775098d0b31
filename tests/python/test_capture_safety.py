"""A capture that goes wrong loses neither the earlier dump nor its own batches, and is never taken for whole."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import h5py
import numpy as np
import pytest
import torch
from harness import cli, contents, report, scales, torchrun, warning_codes, warning_messages
from networks import images, normal

import calibscope

RELU = torch.nn.Sequential(torch.nn.ReLU())


def capture_ones(path, value=1.0, batches=1):
    with calibscope.capture(RELU, path) as file:
        for _ in range(batches):
            RELU(torch.full((2, 3), value))
    return file


def python(*words, **options):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, check=False, **options)


def test_a_dump_that_a_notebook_has_open_is_replaced_under_it(convnet, dump):
    np.save(dump.with_name("x.npy"), images(3))
    with h5py.File(dump) as notebook:
        result = python("-m", "calibscope", "capture", convnet, "x.npy", "-o", dump, cwd=dump.parent)
        assert (result.returncode, result.stderr) == (0, "")
        assert report("inspect", dump)["layers"]["y"]["shape"] == [3, 10]
        assert notebook["y/batch_3"].shape == (8, 10)
    with h5py.File(dump):
        calibscope.capture(convnet, dump, images(5))
    found = report("inspect", dump)
    assert (found["layers"]["y"]["shape"], found["warnings"]) == ([5, 10], [])


def test_a_bad_second_input_leaves_the_old_dump_and_the_first_batch(convnet, dump):
    before = dump.read_bytes()
    for remnant in ("acts.h5.unfinished", "acts.h5.2.unfinished"):
        with pytest.raises(
            calibscope.Error, match=f"has the shape .* 1 whole batch .*{remnant}, and .* is unchanged"
        ):
            calibscope.capture(convnet, dump, [images(2), normal(2, 8, 8, 3)])
        found = report("inspect", dump.with_name(remnant))
        assert (found["layers"]["y"]["shape"], warning_codes(found)) == ([2, 10], {"unfinished": []})
    assert dump.read_bytes() == before
    folder = report("inspect", dump.parent)
    assert folder["layers"]["y"]["shape"] == [32, 10]
    assert "acts.h5.2.unfinished, acts.h5.unfinished" in warning_messages(folder)["dumps_passed_over"]


@pytest.mark.parametrize("has_earlier", [False, True])
def test_an_exception_before_the_first_batch_changes_nothing(tmp_path, has_earlier):
    model = torch.nn.Sequential(torch.nn.ReLU(), torch.nn.Linear(5, 2))
    if has_earlier:
        capture_ones(tmp_path / "a.h5")
    before = contents(tmp_path)
    with pytest.raises(RuntimeError, match="shapes"), calibscope.capture(model, tmp_path / "a.h5"):
        model(torch.ones(2, 3))
    assert contents(tmp_path) == before


def test_a_capture_of_nothing_keeps_the_earlier_dump(tmp_path):
    capture_ones(tmp_path / "a.h5")
    before = contents(tmp_path)
    with pytest.warns(UserWarning, match="no tensor was recorded, so .* is unchanged"):
        capture_ones(tmp_path / "a.h5", batches=0)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("batches", [1, 3])
def test_a_loop_that_skips_all_its_batches_keeps_the_earlier_dump(tmp_path, batches):
    model = torch.nn.Sequential(torch.nn.Linear(5, 2))

    def loop():
        with calibscope.capture(model, tmp_path / "a.h5"):
            for _ in range(batches):
                with suppress(RuntimeError):
                    model(torch.ones(2, 3))

    before = capture_ones(tmp_path / "a.h5").read_bytes()
    with pytest.warns(UserWarning, match=r"no forward pass reached its end.*a\.h5\.unfinished"):
        loop()
    assert (tmp_path / "a.h5").read_bytes() == before


def test_two_captures_to_one_path_do_not_lose_each_other(convnet, dump):
    np.save(dump.with_name("x.npy"), images(3))
    results = []

    def batches(path):
        yield images(5)
        results.append(python("-m", "calibscope", "capture", convnet, dump.with_name("x.npy"), "-o", path))

    fresh = calibscope.capture(convnet, dump.with_name("fresh.h5"), batches(dump.with_name("fresh.h5")))
    assert (results[0].returncode, "another process is writing it" in results[0].stderr) == (1, True)
    with pytest.raises(calibscope.Error, match=r"changed during the capture\. The new dump is complete"):
        calibscope.capture(convnet, dump, batches(dump))
    files = (fresh, dump, dump.with_name("acts.h5.unfinished"))
    assert [report("inspect", file)["layers"]["y"]["shape"][0] for file in files] == [5, 3, 5]


def test_workers_that_outlive_a_capture_do_not_block_the_next(tmp_path):
    loader = torch.utils.data.DataLoader(torch.ones(4, 3), batch_size=2, num_workers=1, persistent_workers=True)
    for factor in (1, 2):
        with calibscope.capture(RELU, tmp_path / "a.h5"):
            for batch in loader:
                RELU(factor * batch)
    assert report("inspect", tmp_path / "a.h5")["layers"]["0"]["max"] == 2


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, SystemExit])
def test_an_interruption_leaves_no_dataset_without_its_attributes(tmp_path, monkeypatch, interruption):
    def interrupt(*_):
        raise interruption

    def loop():
        with calibscope.capture(RELU, tmp_path / "a.h5"):
            RELU(torch.ones(2, 3, dtype=torch.bfloat16))
            monkeypatch.setattr(h5py.AttributeManager, "update", interrupt)
            RELU(torch.ones(2, 3, dtype=torch.bfloat16))

    with pytest.raises(interruption), pytest.warns(UserWarning, match="interrupted"):
        loop()
    layer = report("inspect", tmp_path / "a.h5")["layers"]["input"]
    assert (layer["count"], layer["max"]) == (6, 1)


def test_a_loop_that_swallows_a_write_error_does_not_make_a_whole_dump(tmp_path, monkeypatch):
    def loop():
        with calibscope.capture(RELU, tmp_path / "a.h5"):
            RELU(torch.ones(2, 3))
            with monkeypatch.context() as patch, suppress(Exception):
                full = shutil.disk_usage(tmp_path)._replace(free=0)
                patch.setattr(shutil, "disk_usage", lambda _: full)
                RELU(torch.ones(2, 3))

    with pytest.raises(calibscope.Error, match="the disk is full"):
        loop()
    assert "unfinished" in warning_codes(report("inspect", tmp_path / "a.h5"))


def test_disk_space_is_reserved_once_and_not_again_for_each_layer(tmp_path, monkeypatch):
    reserved, reserve = [], os.posix_fallocate

    def record(descriptor, start, length):
        reserved.append(length)
        reserve(descriptor, start, length)

    monkeypatch.setattr(os, "posix_fallocate", record)
    model = torch.nn.Sequential(*(torch.nn.Tanh() for _ in range(200)))
    with calibscope.capture(model, tmp_path / "a.h5"):
        model(torch.ones(2, 1024))
    assert 1 < sum(reserved) / (tmp_path / "a.h5").stat().st_size < 2


def test_the_loop_may_change_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    capture_ones("a.h5")
    with calibscope.capture(RELU, "a.h5"):
        os.chdir("/")
        RELU(torch.full((2, 3), 7.0))
    assert (list(contents(tmp_path)), scales(tmp_path / "a.h5", "--method", "minmax")["0"]["max"]) == (["a.h5"], 7)


def test_every_reader_warns_of_a_killed_capture(tmp_path):
    script = """
import os, torch, calibscope
model = torch.nn.Sequential(torch.nn.ReLU())
with calibscope.capture(model, "acts.h5"):
    model(torch.ones(2, 3))
    os.kill(os.getpid(), 9)
"""
    assert python("-c", script, cwd=tmp_path).returncode == -9
    killed, whole = tmp_path / "acts.h5", capture_ones(tmp_path / "whole.h5")
    cli("summarize", killed, "-o", tmp_path / "a.calsum")
    cli("summarize", tmp_path / "a.calsum", "-o", tmp_path / "merged.calsum")
    with h5py.File(tmp_path / "links.h5", "w") as file:
        file["x"] = h5py.ExternalLink("acts.h5", "/input/batch_0")
    for inputs in ([killed], [tmp_path / "merged.calsum"], [tmp_path / "links.h5"], [whole, "--held-out", killed]):
        assert "acts.h5 is unfinished" in warning_messages(report("compare", *inputs))["unfinished"]
    assert "acts.h5 is unfinished" in cli("calibrate", killed).stderr
    assert "acts.h5 is unfinished" in cli("report", killed).stdout


@pytest.mark.parametrize("flags", [[], ["--compress"]])
@pytest.mark.parametrize(("limit", "leaves_batches"), [(0, False), (30_000, False), (600_000, True)])
def test_a_limit_on_file_size_is_one_line(convnet, dump, limit, leaves_batches, flags):
    np.save(dump.with_name("x.npy"), images(400))
    before = dump.read_bytes()
    result = python(
        *("-m", "calibscope", "capture", convnet, "x.npy", "--batch-size", "4", "-o", dump, *flags),
        cwd=dump.parent,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "acts.h5: File too large" in result.stderr
    assert dump.read_bytes() == before
    remnants = list(dump.parent.glob("*.unfinished"))
    assert [list(warning_codes(report("inspect", file))) for file in remnants] == [["unfinished"]] * leaves_batches


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_to_the_command_says_where_the_batches_are(convnet, dump, number, status):
    np.save(dump.with_name("x.npy"), images(4))
    script = f"""
import os, runpy, signal
from calibscope.io.progress_bar import ProgressBar
signal.signal(signal.SIGINT, signal.default_int_handler)
ProgressBar.__call__ = lambda _, now: now.done and not now.ended and os.kill(os.getpid(), {int(number)})
runpy.run_module("calibscope", run_name="__main__")
"""
    result = python("-c", script, "capture", convnet, "x.npy", "--batch-size", "2", "-o", dump, cwd=dump.parent)
    assert result.returncode == status
    assert f"1 whole batch and is marked unfinished. It is in {dump}.unfinished" in result.stderr


@pytest.fixture
def run_ranks(tmp_path, monkeypatch):
    def run(run_id, world_size, ranks=None, value=1.0, name="acts.h5"):
        monkeypatch.setenv("TORCHELASTIC_RUN_ID", run_id)
        monkeypatch.setenv("WORLD_SIZE", str(world_size))
        for rank in range(world_size) if ranks is None else ranks:
            monkeypatch.setenv("RANK", str(rank))
            capture_ones(tmp_path / name, value)

    return run


def warnings_of_dumps_and_their_summaries(folder):
    dumps = sorted(folder.glob("*.h5"))
    for dump in dumps:
        assert cli("summarize", dump, "-o", dump.with_suffix(".calsum")).stderr == ""
    found = warning_messages(report("inspect", *dumps))
    assert warning_messages(report("inspect", *(dump.with_suffix(".calsum") for dump in dumps))) == found
    return found


def test_ranks_of_an_earlier_and_larger_run_are_named(run_ranks, tmp_path):
    run_ranks("none", 4, value=45.0)
    assert warnings_of_dumps_and_their_summaries(tmp_path) == {}
    with pytest.warns(UserWarning, match=r"an earlier run left 'acts\.rank2\.h5', 'acts\.rank3\.h5'"):
        run_ranks("none", 2)
    message = warnings_of_dumps_and_their_summaries(tmp_path)["mixed_runs"]
    assert "acts.rank0.h5, acts.rank1.h5 (2 of 2 ranks); acts.rank2.h5, acts.rank3.h5 (2 of 4 ranks)" in message


def test_a_rank_that_the_second_run_did_not_rewrite_is_named(run_ranks, tmp_path):
    run_ranks("first", 2)
    run_ranks("second", 2, [0])
    assert "acts.rank1.h5 (1 of 2 ranks)" in warnings_of_dumps_and_their_summaries(tmp_path)["mixed_runs"]


def test_a_dump_without_marks_beside_ranks_is_another_run(run_ranks, tmp_path):
    run_ranks("a", 2)
    shutil.copy(tmp_path / "acts.rank1.h5", tmp_path / "acts.rank2.h5")
    with h5py.File(tmp_path / "acts.rank2.h5", "r+") as file:
        file.attrs.clear()
    assert "acts.rank2.h5 (no rank recorded)" in warnings_of_dumps_and_their_summaries(tmp_path)["mixed_runs"]


def test_missing_ranks_are_named(run_ranks, tmp_path):
    run_ranks("a", 4, [0, 2])
    assert "ranks 1, 3 are missing" in warnings_of_dumps_and_their_summaries(tmp_path)["ranks_missing"]
    run_ranks("a", 4, [1, 3])
    run_ranks("a", 4, [0, 1, 3], name="more.h5")
    assert "rank 2 is missing" in warnings_of_dumps_and_their_summaries(tmp_path)["ranks_missing"]


def test_separate_captures_are_pooled_without_a_warning(tmp_path):
    capture_ones(tmp_path / "day.h5"), capture_ones(tmp_path / "night.h5")
    assert warnings_of_dumps_and_their_summaries(tmp_path) == {}


def test_a_rank_outside_the_world_is_refused(run_ranks):
    with pytest.raises(calibscope.Error, match="WORLD_SIZE is '2' and RANK is '2'"):
        run_ranks("a", 2, [2])


def test_two_launches_of_torchrun_are_two_runs(tmp_path):
    (tmp_path / "job.py").write_text("""
import os, calibscope, torch
os.environ["MASTER_PORT"] = "29500"
model = torch.nn.Sequential(torch.nn.ReLU())
if os.environ["RANK"] in os.environ["CAPTURING"]:
    with calibscope.capture(model, "acts.h5"):
        model(torch.ones(2, 3))
""")
    for capturing, expected in (("01", []), ("0", ["mixed_runs"])):
        torchrun("job.py", cwd=tmp_path, env={**os.environ, "CAPTURING": capturing})
        assert list(warning_codes(report("inspect", tmp_path))) == expected


def test_two_launches_of_a_script_that_starts_its_own_ranks_are_two_runs(tmp_path):
    (tmp_path / "job.py").write_text("""
import multiprocessing, os, sys, calibscope, torch

def work(rank):
    os.environ.update(MASTER_ADDR="localhost", MASTER_PORT="29500", WORLD_SIZE="2", RANK=rank)
    model = torch.nn.Sequential(torch.nn.ReLU())
    with calibscope.capture(model, "acts.h5"):
        model(torch.ones(2, 3))

for rank in sys.argv[1:]:
    multiprocessing.get_context("fork").Process(target=work, args=(rank,)).start()
""")
    for ranks, expected in (("01", []), ("0", ["mixed_runs"])):
        assert python("job.py", *ranks, cwd=tmp_path).stderr == ""
        assert list(warning_codes(report("inspect", tmp_path))) == expected


def test_a_pattern_that_matches_nothing_is_named(convnet, tmp_path):
    with pytest.warns(UserWarning, match="the exclude pattern 'rleu' matches no tensor"):
        calibscope.capture(convnet, tmp_path / "a.h5", images(1), exclude="rleu")
    with (
        pytest.warns(UserWarning, match="the include pattern 'typo' matches no module"),
        calibscope.capture(RELU, tmp_path / "b.h5", include=["0", "typo"]),
    ):
        RELU(torch.ones(2, 3))
