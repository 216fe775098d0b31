"""extract and trace on what NNCF writes: quantizers before each reader, smoothing and corrected biases."""

import sys

import numpy as np
import pytest
from harness import ROOT

import calibscope

sys.path.append(str(ROOT / "tests/python"))
nncf, onnx = map(pytest.importorskip, ("nncf", "onnx"))


def by_nncf(model, batches, **options):
    path = model.with_name("nncf.onnx")
    onnx.save(nncf.quantize(onnx.load(model), nncf.Dataset(batches), subset_size=len(batches), **options), path)
    return path


@pytest.mark.parametrize("is_transformer", [False, True])
def test_every_quantizer_and_weight_is_paired(tmp_path, is_transformer):
    import torch
    from test_exported_models import Cnn, Transformer

    torch.manual_seed(0)
    kind, model = Transformer if is_transformer else Cnn, tmp_path / "m.onnx"
    inputs = kind.inputs(0)
    torch.onnx.export(kind().eval(), (torch.from_numpy(inputs[:4]),), str(model), input_names=["x"], dynamo=False)
    options = {"model_type": nncf.ModelType.TRANSFORMER} if is_transformer else {}
    quantized = by_nncf(model, [{"x": batch} for batch in np.split(inputs, 8)], **options)

    graph = onnx.load(quantized).graph
    constants = {item.name: onnx.numpy_helper.to_array(item) for item in graph.initializer}
    written = {constants[node.input[1]].flat[0] for node in graph.node if node.op_type == "QuantizeLinear"}
    layers = calibscope.extract(quantized, model=model)["layers"]
    assert {np.float32(np.ravel(entry["scale"])[0]) for entry in layers.values()} == written
    assert any("smoothing" in entry for entry in layers.values()) == is_transformer

    trace = calibscope.trace(model, quantized, inputs)
    assert set(layers) <= set(trace["layers"])
    assert min(item["accumulated_sqnr_db"] for item in trace["layers"].values()) > 15
    assert min(item["sqnr_db"] for item in trace["weights"].values()) > 25
