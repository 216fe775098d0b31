"""QDQ models as other toolkits write them."""

import copy
import logging
import warnings

import networks
import numpy as np
import onnxruntime
import torch
from networks import node, normal, save
from onnx import TensorProto, numpy_helper
from onnxruntime import quantization
from torch import nn
from torch.ao import quantization as torch_quantization

TORCHSCRIPT = {"dynamo": False} if torch.__version__ >= "2.5" else {}


def folded_by_onnxruntime(model):
    """As quant_pre_process does. In version 1.24 that drops the result unless it infers symbolic shapes."""
    folded = model.with_name("folded.onnx")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    onnxruntime.InferenceSession(model, options)
    return folded


def by_onnxruntime(model, batches, **options):
    logging.getLogger().setLevel(logging.ERROR)
    path = model.with_name("ort.onnx")
    quantization.quantize_static(model, path, networks.Reader(batches), **options)
    return path


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.start, self.end = torch_quantization.QuantStub(), torch_quantization.DeQuantStub()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU())
        self.left, self.right, self.head = nn.Conv2d(16, 16, 1), nn.Conv2d(16, 16, 1), nn.Linear(16 * 36, 10)
        self.join = nn.quantized.FloatFunctional()

    def forward(self, x):
        x = self.stem(self.start(x))
        # The quantized copy calls these in the other order, and under other names.
        if hasattr(self, "renamed"):
            right, left = self.right(x), self.renamed(x)
        else:
            left, right = self.left(x), self.right(x)
        return self.end(self.head(self.join.add_relu(left, right).flatten(1)))


def by_pytorch(folder, images, *, converted, fold=True):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _exported(folder, images, converted, fold)


def _exported(folder, images, converted, fold):
    """Returns the float model, the quantized one, and its module: converted, or with fake quantizers."""
    torch.manual_seed(0)
    module, example = Residual().eval(), torch.from_numpy(images)
    module.stem[1].running_var.uniform_(0.2, 3)
    other = torch_quantization.fuse_modules(copy.deepcopy(module), [["stem.0", "stem.1", "stem.2"]])
    other.renamed = other.left
    del other.left
    if converted:
        other.qconfig = torch_quantization.get_default_qconfig("fbgemm")
        torch_quantization.prepare(other, inplace=True)(example)
        torch_quantization.convert(other, inplace=True)
    else:
        other.qconfig = torch_quantization.get_default_qat_qconfig("fbgemm", version=0)
        torch_quantization.prepare_qat(other.train(), inplace=True)(example)
        other.eval().apply(torch_quantization.disable_observer)
    paths = folder / "float.onnx", folder / "pytorch.onnx"
    for item, path in zip((module, other), paths, strict=True):
        names = {"input_names": ["x"], "output_names": ["y"], "do_constant_folding": fold or item is other}
        torch.onnx.export(item, (example,), str(path), opset_version=17, **names, **TORCHSCRIPT)
    return *paths, other


def pair(source, result, scale, zero_point=None, **attributes):
    """With its parameters in Constant nodes."""
    parameters = {f"{result}_scale": np.float32(scale), f"{result}_zero": zero_point}
    given = {name: values for name, values in parameters.items() if values is not None}
    return [
        *(
            node("Constant", "", name, value=numpy_helper.from_array(np.array(values)))
            for name, values in given.items()
        ),
        node("QuantizeLinear", " ".join([source, *given]), f"{result}_codes", **attributes),
        node("DequantizeLinear", " ".join([f"{result}_codes", *given]), result, **attributes),
    ]


WEIGHTS = {"a": normal(8, 8, seed=1), "b": normal(8, 8, seed=2)}


def two_products(path, before=(), reads=("x", "x"), weights=("a", "b"), more=None, opset=21):
    """y = x @ a + x @ b, after any further nodes."""
    nodes = [
        *before,
        node("MatMul", f"{reads[0]} {weights[0]}", "xa"),
        node("MatMul", f"{reads[1]} {weights[1]}", "xb"),
        node("Add", "xa xb", "y"),
    ]
    return save(path, nodes, {"x": ["n", 8]}, {"y": (TensorProto.FLOAT, ["n", 8])}, WEIGHTS | (more or {}), opset)
