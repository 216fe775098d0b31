"""What users run today. Each prints the seconds that its work took, without its imports.

usage: peers.py observer|kl-paddle|kl-nvidia|kl-onnxruntime DUMP
"""

import ast
import importlib.metadata
import sys
import time
from collections import Counter

import h5py
import numpy as np

BINS = 2048


def observer(file):
    import torch
    from torch.ao.quantization import HistogramObserver

    def work():
        observers = {}

        def observe(path, item):
            if isinstance(item, h5py.Dataset) and item.dtype.kind == "f":
                name = item.attrs.get("name", path)
                if name not in observers:
                    observers[name] = HistogramObserver(dtype=torch.qint8, qscheme=torch.per_tensor_symmetric)
                observers[name](torch.from_numpy(item[...]))

        file.visititems(observe)
        return [each.calculate_qparams() for each in observers.values()]

    return work


def kl_paddle(file):
    from paddle.static.quantization.cal_kl_threshold import cal_kl_threshold

    counts, edges = np.histogram(np.abs(file["layer0"][...]), BINS)
    return lambda: cal_kl_threshold(counts, edges[1] - edges[0], 8)


def kl_nvidia(file):
    import torch
    from scipy.stats import entropy

    # Importing the package takes a newer PyTorch than the search does, so the one function is loaded alone.
    source = importlib.metadata.distribution("nvidia-modelopt").locate_file(
        "modelopt/torch/quantization/calib/histogram.py"
    )
    module = ast.parse(source.read_text())
    module.body = [node for node in module.body if getattr(node, "name", "") == "_compute_amax_entropy"]
    names = {"np": np, "torch": torch, "entropy": entropy, "Counter": Counter}
    exec(compile(module, str(source), "exec"), names)
    counts, edges = np.histogram(np.abs(file["layer0"][...]), BINS)
    return lambda: names["_compute_amax_entropy"](counts, edges, 8, False)


def kl_onnxruntime(file):
    from onnxruntime.quantization.calibrate import HistogramCollector

    collector = HistogramCollector("entropy", False, BINS, 128, 99.999, "same")
    collector.collect({"x": [file["layer0"][...]]})
    return lambda: collector.get_entropy_threshold(collector.histogram_dict["x"], 128)


if __name__ == "__main__":
    peer = {"observer": observer, "kl-paddle": kl_paddle, "kl-nvidia": kl_nvidia, "kl-onnxruntime": kl_onnxruntime}
    with h5py.File(sys.argv[2]) as opened:
        task = peer[sys.argv[1]](opened)
        start = time.perf_counter()
        task()
        print(time.perf_counter() - start)
