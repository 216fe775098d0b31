"""Models that are parametrized, compiled, wrapped, or changed so that hooks cannot see into them."""

import copy

import numpy as np
import pytest
import torch
from networks import grid, table
from torch import nn
from torch.nn.utils import parametrizations
from torch_dumps import datasets

import calibscope

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
needs_compile = pytest.mark.skipif(torch.__version__ < "2.6", reason="it needs PyTorch 2.6")

VALUES = torch.linspace(-2, 2, 24).reshape(3, 8)


@pytest.fixture
def model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Sequential(nn.Linear(8, 6), nn.Tanh()), nn.Linear(6, 4)).eval()


def captured(model, path, call=None, **options):
    with calibscope.capture(model, path, **options), torch.no_grad():
        (call or model)(VALUES)
    return datasets(path)


def is_rounded(model, layer, call=None):
    with calibscope.apply(model, table({layer: grid(0.25)})), torch.no_grad():
        result = (call or model)(VALUES)
    return bool(result.any()) and not (result % 0.25).any()


def quantization_aware(linear):
    linear.qconfig = torch.ao.quantization.default_qat_qconfig
    return torch.ao.nn.qat.Linear.from_float(linear)


WEIGHT_MAKERS = {
    "spectral_norm": parametrizations.spectral_norm,
    "weight_norm": getattr(parametrizations, "weight_norm", nn.utils.weight_norm),
    "spectral_norm by hook": nn.utils.spectral_norm,
    "fake quantization": quantization_aware,
}


@pytest.mark.parametrize("kind", WEIGHT_MAKERS)
def test_a_computed_weight_is_no_activation(model, tmp_path, kind):
    model[1] = WEIGHT_MAKERS[kind](model[1]).eval()
    layers = captured(model, tmp_path / "a.h5")
    assert list(layers) == ["input", "0.0", "0.1", "1"]
    np.testing.assert_allclose(layers["1"][0].values, model(VALUES).detach(), atol=1e-6)
    assert layers["1"][0].attributes["op_type"] == "Linear"
    assert is_rounded(model, "1")


def test_an_old_scale_for_a_computed_weight_is_named_and_not_applied(model):
    parametrizations.spectral_norm(model[1]).eval()
    scales = table({"1.parametrizations.weight.0": grid(1.0), "input": grid(1e-3, kind="int16")})
    with pytest.warns(UserWarning, match="no module for '1.parametrizations.weight.0'"):
        assert calibscope.verify(model, scales, VALUES).error < 1e-3


def test_reading_a_computed_weight_leaves_its_buffers_alone(model, tmp_path):
    parametrizations.spectral_norm(model[1])
    twin = copy.deepcopy(model.train())
    captured(model, tmp_path / "a.h5", record="linear-inputs")
    twin(VALUES)
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), rtol=0, atol=0)
    peaks = datasets(tmp_path / "a.h5", "weights_of")["1:input"][0].values[0]
    np.testing.assert_allclose(peaks, twin.eval()[1].weight.detach().abs().amax(0))


def compiled(kind, model):
    """What the user gives to calibscope, and what they call."""
    if kind == "in place":
        model.compile(backend="eager")
    elif kind == "part":
        model[0] = torch.compile(model[0], backend="eager")
    else:
        wrapper = torch.compile(model, backend="eager")
        return wrapper if kind == "wrapper" else model, wrapper
    return model, model


@needs_compile
@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize("kind", ["wrapper", "original", "in place", "part"])
def test_a_compiled_model_gives_the_same_dump_and_takes_the_same_scales(model, tmp_path, kind, warm):
    expected = captured(model, tmp_path / "a.h5")
    torch.compiler.reset()
    given, called = compiled(kind, model)
    if warm:
        with torch.no_grad():
            called(VALUES)
    found = captured(given, tmp_path / "b.h5", called, importance=True)
    assert list(found) == list(expected)
    np.testing.assert_array_equal(found["1"][0].values, expected["1"][0].values)
    assert is_rounded(given, "1", called)


@needs_compile
def test_compiling_resumes_after_the_last_of_several_applies(model):
    graphs = []
    torch.compiler.reset()
    wrapper = torch.compile(model, backend=lambda graph, _inputs: graphs.append(graph) or graph)
    first, second = (calibscope.apply(wrapper, table({name: grid(0.25)})) for name in ("0.0", "1"))
    first.remove()
    assert not (wrapper(VALUES) % 0.25).any()
    assert not graphs
    second.remove()
    wrapper(VALUES)
    assert graphs


def test_parallel_wrappers_are_in_no_name(model, tmp_path):
    model[0] = nn.DataParallel(model[0])
    assert list(captured(nn.DataParallel(model), tmp_path / "a.h5")) == ["input", "0.0", "0.1", "1"]


def test_a_submodule_may_be_called_module(model, tmp_path):
    outer = nn.Sequential()
    outer.module = model
    assert list(captured(outer, tmp_path / "a.h5"))[-1] == "module.1"
    assert is_rounded(outer, "module.1")


@pytest.mark.parametrize("layer", ["module.1", "_orig_mod.1", "module._orig_mod.1", "1"])
def test_names_with_wrappers_in_them_still_apply(model, layer):
    assert is_rounded(model, layer)
    assert is_rounded(nn.DataParallel(model), layer)


def test_names_with_an_inner_wrapper_still_apply(model):
    model = nn.Sequential(nn.DataParallel(model))
    assert is_rounded(model, "0.module.1")
    with calibscope.apply(model, table({"0.module": grid(0.125), "0": grid(0.25)})) as handle:
        assert not (model(VALUES) % 0.25).any()
    assert handle.layers == ["0.module", "0"]


def test_copies_on_several_devices_are_refused(model, tmp_path):
    model = nn.DataParallel(model)
    model.device_ids = [0, 1]
    with pytest.raises(calibscope.Error, match="DataParallel runs copies of the model at once"):
        captured(model, tmp_path / "a.h5")


def converted(kind, model):
    if kind == "exported":
        return pytest.importorskip("torch.export").export(model, (VALUES,)).module()
    return torch.jit.script(model) if kind == "scripted" else torch.jit.trace(model, VALUES)


@pytest.mark.parametrize("kind", ["traced", "scripted", "exported"])
def test_a_model_without_module_calls_is_refused(model, tmp_path, kind):
    model, message = converted(kind, model), f"the model is {kind}, so hooks cannot see its layers"
    for record in ("outputs", "linear-inputs"):
        with pytest.raises(calibscope.Error, match=message):
            captured(model, tmp_path / "a.h5", record=record)
    with pytest.raises(calibscope.Error, match=message):
        calibscope.apply(model, table({"input": grid(0.1), "1": grid(0.1)}))
    assert not (tmp_path / "a.h5").exists()


@pytest.mark.parametrize("kind", ["traced", "scripted"])
def test_a_part_without_module_calls_is_named(model, tmp_path, kind):
    model[0] = converted(kind, model[0])
    with pytest.warns(UserWarning, match=f"'0' is {kind}, so hooks cannot see its layers"):
        assert list(captured(model, tmp_path / "a.h5", record="linear-inputs")) == ["1:input"]


def test_a_symbolic_trace_still_calls_its_modules(model, tmp_path):
    assert list(captured(torch.fx.symbolic_trace(model), tmp_path / "a.h5")) == ["input", "0.0", "0.1", "1"]
