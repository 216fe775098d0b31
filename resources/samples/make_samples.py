"""Makes the sample dumps. README.md beside this file credits the models and the inputs.

Needs the calibscope package, torch, timm, transformers and scikit-image.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import timm
import torch
import transformers
from skimage import data

import calibscope

PHOTOGRAPHS = (
    "astronaut", "chelsea", "coffee", "rocket", "camera", "hubble_deep_field",
    "brick", "grass", "gravel", "clock",
)  # fmt: skip

SENTENCES = (
    "The ferry left the harbour before the storm arrived.",
    "Please send the report by Friday, or call me.",
    "In 1969, two men walked on the Moon.",
    "She folded the letter and said nothing at all.",
    "def mean(values): return sum(values) / len(values)",
    "Why do leaves turn red in the autumn?",
    "Prices rose by 3.5 percent last year.",
    "Add the flour slowly, then stir until smooth.",
)


def photograph(name: str, size: int) -> torch.Tensor:
    """The central square, scaled and normalised as ImageNet models expect."""
    pixels = torch.from_numpy(getattr(data, name)()).float() / 255
    image = pixels.expand(3, -1, -1) if pixels.ndim == 2 else pixels.permute(2, 0, 1)
    side = min(image.shape[1:])
    top, left = (image.shape[1] - side) // 2, (image.shape[2] - side) // 2
    square = image[None, :, top : top + side, left : left + side]
    scaled = torch.nn.functional.interpolate(square, size, mode="bilinear", antialias=True)[0]
    mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    normalised: torch.Tensor = (scaled - mean[:, None, None]) / deviation[:, None, None]
    return normalised


@contextmanager
def recording(model: torch.nn.Module, path: Path, layers: list[str]) -> Iterator[None]:
    """Keeps two significant bits of each importance, which halves its size. Two random draws are noisier."""
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, path.name)
        with calibscope.capture(model, draft, include=layers, dtype=torch.float16, importance=True):
            yield
        with h5py.File(draft) as source, h5py.File(path, "w") as target:
            target.attrs.update(source.attrs)

            def copy(name: str, item: h5py.HLObject) -> None:
                if isinstance(item, h5py.Dataset):
                    values = (item[()] + 32) & -64 if "importance_of" in item.attrs else item[()]
                    storage = {"chunks": values.shape, "shuffle": True, "compression": 9}
                    target.create_dataset(name, data=values, **storage).attrs.update(item.attrs)

            source.visititems(copy)


def make_resnet(path: Path) -> None:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    layers = ["input", "act1", "maxpool", "layer?.?.act?", "layer?.?.bn2", "global_pool", "fc"]
    with recording(model, path, layers), torch.no_grad():
        model(torch.stack([photograph(name, 48) for name in PHOTOGRAPHS]))


def make_gpt(path: Path) -> None:
    name = "distilbert/distilgpt2"
    model = transformers.AutoModel.from_pretrained(name).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokens = tokenizer(list(SENTENCES), truncation=True, max_length=5, return_tensors="pt")["input_ids"]
    layers = ["h.?", "h.?.ln_1", "h.?.attn.c_proj", "h.?.mlp.act", "h.?.mlp.c_proj", "ln_f"]
    with recording(model, path, layers), torch.no_grad():
        model(tokens, use_cache=False)


if __name__ == "__main__":
    make_resnet(Path(__file__).with_name("resnet18.h5"))
    make_gpt(Path(__file__).with_name("distilgpt2.h5"))
