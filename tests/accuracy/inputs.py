"""The benchmark's inputs: photographs and news text that come with scikit-image, scikit-learn and gensim."""

import re

import numpy as np
from gensim.test.utils import datapath
from PIL import Image
from skimage import data
from sklearn.datasets import load_sample_image
from transformers import AutoTokenizer

SETS = 3
BATCH = 8
TOKENS = 32

CALIBRATION_PHOTOGRAPHS = (
    "astronaut", "coffee", "china.jpg", "hubble_deep_field", "immunohistochemistry", "brick", "gravel", "clock",
    "coins", "moon",
)  # fmt: skip
HELD_OUT_PHOTOGRAPHS = ("chelsea", "rocket", "flower.jpg", "retina", "camera", "grass")


def photograph(name):
    return Image.fromarray(load_sample_image(name) if "." in name else getattr(data, name)()).convert("RGB")


def crops(names, count, seed):
    """Random squares of at least half the shorter side, prepared as ImageNet models expect."""
    random = np.random.default_rng(seed)
    photographs = [photograph(name) for name in names]
    images = []
    for index in range(count):
        whole = photographs[index % len(photographs)]
        side = int(min(whole.size) * random.uniform(0.5, 1))
        left, top = (int(random.integers(extent - side + 1)) for extent in whole.size)
        square = whole.resize((224, 224), Image.BICUBIC, (left, top, left + side, top + side))
        images.append((np.asarray(square) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])
    return {"image": np.stack(images).transpose(0, 3, 1, 2).astype(np.float32, order="C")}


def images():
    """The calibration sets, and the held-out set."""
    calibration = [crops(CALIBRATION_PHOTOGRAPHS, 32, seed) for seed in range(SETS)]
    return calibration, crops(HELD_OUT_PHOTOGRAPHS, 96, SETS)


def articles():
    with open(datapath("lee_background.cor"), encoding="utf-8") as file:  # noqa: PTH123
        texts = sorted({line.strip() for line in file})
    # Some stories are there twice, with small edits.
    texts = list({text[:40]: text for text in texts}.values())
    return [texts[index] for index in np.random.default_rng(0).permutation(len(texts))]


def tokenized(repository, texts, names, calibration_size, held_out_size, **options):
    """Each article serves once, so the sets share none."""
    tokenizer = AutoTokenizer.from_pretrained(repository)
    tokens = tokenizer(texts, truncation=True, max_length=TOKENS, return_tensors="np", **options)

    def part(start, count):
        assert start + count <= len(texts)
        return {name: tokens[name][start : start + count].astype(np.int64) for name in names}

    calibration = [part(index * calibration_size, calibration_size) for index in range(SETS)]
    return calibration, part(SETS * calibration_size, held_out_size)


def sentences(repository):
    """The first sentence of each article, padded."""
    firsts = [re.split(r"(?<=[a-z][.!?]) ", text)[0] for text in articles()]
    return tokenized(repository, firsts, ["input_ids", "attention_mask"], 32, 128, padding="max_length")


def openings(repository):
    """The first tokens of each article."""
    return tokenized(repository, articles(), ["input_ids"], 16, 48)


def batches(arrays):
    count = len(next(iter(arrays.values())))
    return [{name: item[at : at + BATCH] for name, item in arrays.items()} for at in range(0, count, BATCH)]
