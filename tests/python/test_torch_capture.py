import os
import subprocess
import sys

import pytest
import torch
from harness import report, torchrun
from torch import nn

import calibscope


class Odd(nn.Module):
    """A module called twice, an in-place ReLU, and a nested output."""

    def __init__(self):
        super().__init__()
        self.linear, self.relu, self.drop, self.rnn = (
            nn.Linear(4, 4),
            nn.ReLU(inplace=True),
            nn.Dropout(),
            nn.GRU(4, 3, batch_first=True),
        )

    def forward(self, x):
        return {
            "sequence": self.rnn(self.relu(self.linear(self.drop(self.relu(self.linear(x))))))[0],
            "ids": x.long(),
        }


@pytest.fixture
def model():
    torch.manual_seed(0)
    return Odd().eval()


def layers_of(path, *flags):
    return report("inspect", path, *flags)["layers"]


def test_records_every_call_in_order_with_varying_lengths(model, tmp_path):
    batches = [torch.randn(2, 5, 4), torch.randn(3, 7, 4)]
    with calibscope.capture(model, tmp_path / "a.h5") as path:
        for batch in batches:
            model(batch)
    layers = layers_of(path)
    assert list(layers) == ["input", "linear", "relu", "linear#2", "relu#2", "rnn[0]", "rnn[1]"]
    expected = torch.cat([model.linear(batch).flatten() for batch in batches])
    assert (layers["linear"]["min"], layers["linear"]["count"]) == (expected.min().item(), expected.numel())
    assert [layers["linear"][key] for key in ("shape", "sample_axis", "channel_axis", "op_type")] == [
        [5, None, 4],
        0,
        2,
        "Linear",
    ]
    assert not any(module._forward_hooks or module._forward_pre_hooks for module in model.modules())


def test_filters(model, tmp_path):
    with calibscope.capture(
        model, tmp_path / "a.h5", include=["r*", "output"], exclude="rnn", compress=True
    ) as path:
        model(torch.randn(2, 5, 4))
    assert list(layers_of(path)) == ["relu", "relu#2", "output"]
    before = path.read_bytes()
    with pytest.raises(ValueError, match="no module matches"), calibscope.capture(model, path, include="typo"):
        pass
    assert path.read_bytes() == before


def test_bfloat16_keeps_its_bits(tmp_path):
    model, values = nn.Sequential(nn.ReLU()), (1e20 * torch.randn(4, 8)).bfloat16()
    with calibscope.capture(model, tmp_path / "a.h5") as path:
        model(values)
    found = report("inspect", path)["layers"]["0"]
    assert (found["dtype"], found["max"]) == ("bfloat16", values.max().item())


def test_submodules_may_be_called_directly(model, tmp_path):
    with calibscope.capture(model, tmp_path / "a.h5") as path:
        for _ in range(3):
            model.linear(torch.randn(2, 4))
    assert {name: layer["shape"] for name, layer in layers_of(path).items()} == {"linear": [6, 4]}


def test_a_killed_rank_leaves_a_usable_file_of_its_own(tmp_path):
    script = """
import os, torch, calibscope
model = torch.nn.Sequential(torch.nn.ReLU())
with calibscope.capture(model, "acts.h5"):
    model(torch.ones(2, 3)), model(torch.ones(2, 3))
    os._exit(0)
"""
    environment = {**os.environ, "WORLD_SIZE": "2", "RANK": "1"}
    subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path, env=environment, check=True)
    assert layers_of(tmp_path / "acts.rank1.h5")["0"]["count"] == 12


def test_torchrun_writes_a_file_for_each_rank(tmp_path):
    (tmp_path / "job.py").write_text("""
import torch, calibscope
torch.distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(torch.nn.Linear(3, 4)))
with calibscope.capture(model, "acts.h5"), torch.no_grad():
    model(torch.full((2, 3), 1.0 + torch.distributed.get_rank()))
torch.distributed.barrier()
torch.distributed.destroy_process_group()
""")
    torchrun("job.py", cwd=tmp_path)
    files = sorted(tmp_path.glob("*.h5"))
    assert [file.name for file in files] == ["acts.rank0.h5", "acts.rank1.h5"]
    layers = layers_of(*files)
    assert list(layers) == ["input", "0"]
    assert [layers["input"][key] for key in ("min", "max", "shape")] == [1, 2, [4, 3]]


def test_a_module_that_some_batches_skip_keeps_the_numbers_of_its_samples(tmp_path):
    class Gated(nn.Module):
        def __init__(self):
            super().__init__()
            self.expert = nn.ReLU()

        def forward(self, x):
            return self.expert(x) if x.max() > 1 else x

    model = Gated()
    with calibscope.capture(model, tmp_path / "a.h5") as path:
        for value in (1.0, 2.0, 3.0):
            model(torch.full((1, 4), value))
    assert layers_of(path, "--exclude-sample", 2)["expert"]["max"] == 2


def test_the_tensors_of_a_dict_are_named_by_key(tmp_path):
    model = nn.Identity()
    with calibscope.capture(model, tmp_path / "a.h5", include="output") as path:
        model({"boxes": torch.ones(2, 4), "more": (torch.ones(2, 3), None), "ids": torch.arange(2)})
    assert list(layers_of(path)) == ["output[boxes]", "output[more][0]"]


def test_will_not_replace_a_file_that_is_no_dump(model, tmp_path):
    checkpoint = tmp_path / "model.pt"
    checkpoint.write_bytes(b"weights")
    with pytest.raises(calibscope.Error, match="is not a dump"), calibscope.capture(model, checkpoint):
        pass
    assert checkpoint.read_bytes() == b"weights"
