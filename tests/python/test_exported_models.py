"""A small transformer and a small CNN, from each exporter that this PyTorch has, through `quantize`."""

import importlib.util

import pytest
import torch
from networks import normal
from torch import nn

import calibscope

EXPORTERS = {"torchscript": {"dynamo": False} if torch.__version__ >= "2.5" else {}}
if importlib.util.find_spec("onnxscript"):
    EXPORTERS["dynamo"] = {"dynamo": True}


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.ffn = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        # An outlier channel, as trained transformers have.
        self.norms[1].weight.data[5] *= 100
        self.ffn[0].weight.data[:, 5] /= 100

    def forward(self, x, padding):
        q, k, v = (
            part.reshape(*x.shape[:2], 4, -1).transpose(1, 2) for part in self.qkv(self.norms[0](x)).chunk(3, -1)
        )
        scores = (q @ k.transpose(2, 3) / 4).masked_fill(padding[:, None, None], torch.finfo(x.dtype).min)
        x = x + self.out((scores.softmax(-1) @ v).transpose(1, 2).flatten(2))
        return x + self.ffn(self.norms[1](x))


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.head = nn.Embedding(2000, 128), nn.Linear(128, 32)
        self.blocks = nn.ModuleList(Block(128) for _ in range(2))

    def forward(self, ids):
        x = self.table(ids)
        for block in self.blocks:
            x = block(x, ids < 200)
        return self.head(x.mean(1))

    @staticmethod
    def inputs(seed):
        return torch.randint(2000, (32, 16), generator=torch.Generator().manual_seed(seed)).numpy()


class Cnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 64, 3), nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(2))
        self.inner = nn.Sequential(nn.Conv2d(64, 64, 3, padding=1, groups=64), nn.ReLU6(), nn.Conv2d(64, 64, 1))
        self.end = nn.Sequential(
            nn.Conv2d(64, 256, 3), nn.SiLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, 32)
        )

    def forward(self, image):
        x = self.stem(image)
        return self.end((x + self.inner(x)).relu())

    @staticmethod
    def inputs(seed):
        return normal(32, 3, 16, 16, seed=seed)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("kind", [Transformer, Cnn])
def test_an_exported_model_becomes_accurate_small_and_all_integer(tmp_path, kind, exporter):
    torch.manual_seed(0)
    model, example = tmp_path / "m.onnx", (torch.from_numpy(kind.inputs(0)[:2]),)
    free = {"dynamic_shapes": ({0: "n"},)} if exporter == "dynamo" else {"dynamic_axes": {"x": {0: "n"}}}
    torch.onnx.export(kind().eval(), example, str(model), input_names=["x"], **free, **EXPORTERS[exporter])
    result = calibscope.quantize(model, kind.inputs(0), tmp_path / "q.onnx", held_out=kind.inputs(1))
    assert result.error < 0.025
    assert result.integer_share == 1
    assert result.size_bytes["quantized"] < 0.35 * result.size_bytes["float"]
    assert not any("unfused" in message for message in result.warnings)
