"""Writes the small model, the inputs and the QDQ model that the window's tests open. usage: FOLDER"""

import sys
from pathlib import Path

import numpy as np
from onnxruntime import quantization
from PIL import Image

sys.path.append(str(Path(__file__).parents[1] / "python"))
import networks

folder = Path(sys.argv[1])
model = networks.convnet(folder / "model.onnx", beta=1.0)
networks.silence_a_large_filter(model)
calibration, faulty = networks.images(24), networks.images(24)
faulty[5] *= 100
for name, images in (("calibration", calibration), ("faulty", faulty), ("held-out", networks.images(16, 1))):
    np.save(folder / f"{name}.npy", images)
np.save(folder / "grey.npy", calibration[:, :1])
quantization.quantize_static(model, folder / "theirs.onnx", networks.Reader([{"x": calibration}]))
networks.convnet(folder / "split.onnx", save_as_external_data=True, location="split.weights")

(folder / "images").mkdir()
for index, pixels in enumerate(np.random.default_rng(0).integers(256, size=(8, 12, 12, 3), dtype=np.uint8)):
    Image.fromarray(pixels).save(folder / "images" / f"{index}.png")
