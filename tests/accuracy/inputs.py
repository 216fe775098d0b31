"""The benchmark's inputs, from scikit-image, scikit-learn, gensim and PocketSphinx.

Each function gives the calibration sets and the held-out set, which share no photograph, article or recording.
"""

import re
import wave
from pathlib import Path

import numpy as np
from gensim.test.utils import datapath
from PIL import Image
from skimage import data
from sklearn.datasets import load_sample_image
from transformers import AutoFeatureExtractor, AutoTokenizer

# One for each exporter.
SETS = 2
SAMPLES = 32
TOKENS = 32

CALIBRATION_PHOTOGRAPHS = (
    "astronaut", "coffee", "china.jpg", "hubble_deep_field", "immunohistochemistry", "brick", "gravel", "clock",
    "coins", "moon",
)  # fmt: skip
HELD_OUT_PHOTOGRAPHS = ("chelsea", "rocket", "flower.jpg", "retina", "camera", "grass")
IMAGENET = {"mean": [0.485, 0.456, 0.406], "deviation": [0.229, 0.224, 0.225]}
CENTRED = {"mean": 0.5, "deviation": 0.5}

RECORDINGS = Path("/usr/share/pocketsphinx/test/data")
SAMPLE_RATE = 16000


def photograph(name):
    return Image.fromarray(load_sample_image(name) if "." in name else getattr(data, name)()).convert("RGB")


def crops(names, count, seed, mean, deviation):
    """Random squares of at least half the shorter side."""
    random = np.random.default_rng(seed)
    photographs = [photograph(name) for name in names]
    images = []
    for index in range(count):
        whole = photographs[index % len(photographs)]
        side = int(min(whole.size) * random.uniform(0.5, 1))
        left, top = (int(random.integers(extent - side + 1)) for extent in whole.size)
        square = whole.resize((224, 224), Image.BICUBIC, (left, top, left + side, top + side))
        images.append((np.asarray(square) / 255 - mean) / deviation)
    return {"image": np.stack(images).transpose(0, 3, 1, 2).astype(np.float32, order="C")}


def images(normalisation):
    calibration = [crops(CALIBRATION_PHOTOGRAPHS, SAMPLES, seed, **normalisation) for seed in range(SETS)]
    return calibration, crops(HELD_OUT_PHOTOGRAPHS, 48, SETS, **normalisation)


def articles():
    lines = Path(datapath("lee_background.cor")).read_text(encoding="utf-8").splitlines()
    # Some stories are there twice, with small edits.
    texts = list({text[:40]: text for text in sorted(map(str.strip, lines))}.values())
    return [texts[index] for index in np.random.default_rng(0).permutation(len(texts))]


def tokenized(repository, texts, names, held_out_size, **options):
    tokenizer = AutoTokenizer.from_pretrained(repository)
    tokens = tokenizer(texts, truncation=True, max_length=TOKENS, return_tensors="np", **options)

    def part(start, count):
        assert start + count <= len(texts)
        return {name: tokens[name][start : start + count].astype(np.int64) for name in names}

    return [part(index * SAMPLES, SAMPLES) for index in range(SETS)], part(SETS * SAMPLES, held_out_size)


def sentences(repository):
    """The first sentence of each article, padded."""
    firsts = [re.split(r"(?<=[a-z][.!?]) ", text)[0] for text in articles()]
    return tokenized(repository, firsts, ["input_ids", "attention_mask"], 128, padding="max_length")


def openings(repository):
    """The first tokens of each article."""
    return tokenized(repository, articles(), ["input_ids"], 48)


def sound(path):
    if path.suffix == ".raw":
        return np.fromfile(path, "<i2") / 32768
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768


def speech(repository):
    """Each sample is a random run of recordings at random volumes, which the extractor pads to 30 seconds."""
    extractor = AutoFeatureExtractor.from_pretrained(repository)
    files = sorted(
        [*RECORDINGS.glob("librivox/*.wav"), *RECORDINGS.glob("cards/*.wav"), *RECORDINGS.glob("*.raw")]
    )

    def part(sources, seed):
        random = np.random.default_rng(seed)
        runs = [random.permutation(sources)[: random.integers(2, len(sources) + 1)] for _ in range(8)]
        sounds = [np.concatenate([sound(file) * random.uniform(0.3, 1) for file in run]) for run in runs]
        return {"features": extractor(sounds, sampling_rate=SAMPLE_RATE, return_tensors="np")["input_features"]}

    return [part(files[::2], seed) for seed in range(SETS)], part(files[1::2], SETS)
