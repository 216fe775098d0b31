"""The importance of a PyTorch model's values, and that recording it leaves the model as it was."""

import copy
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from harness import cli, parse
from networks import importance_in, normal
from torch import nn

import calibscope

BATCHES = [torch.from_numpy(normal(32, 3, 8, 8, seed=seed)) for seed in range(4)]


def network():
    torch.manual_seed(0)
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(inplace=True), nn.Dropout(0.2), nn.Flatten()),
        *(nn.Linear(288, 32), nn.GELU(), nn.Linear(32, 10)),
    )


class Ending(nn.Module):
    def __init__(self, end):
        super().__init__()
        self.body, self.end = network().eval(), end

    def forward(self, x):
        return self.end(self.body(x))


def captured(model, path, mode=torch.no_grad, **options):
    with calibscope.capture(model, path, importance=True, **options), mode():
        for batch in BATCHES:
            model(batch.clone())
    return path


def check_prediction(model, dump, **options):
    table = parse(cli("calibrate", dump, "--method", "minmax").stdout)
    measured = calibscope.sensitivity(model, table, BATCHES, **options)
    predicted = {name: entry["predicted_error"] for name, entry in table["layers"].items()}
    assert len(predicted) == 8
    assert predicted == pytest.approx(measured, rel=0.15)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, nullcontext])
def test_it_predicts_what_sensitivity_measures(tmp_path, mode):
    model = network().eval()
    check_prediction(model, captured(model, tmp_path / "a.h5", mode))


def test_frozen_parameters_make_no_difference(tmp_path):
    expected = importance_in(captured(network().eval(), tmp_path / "a.h5"))
    frozen = network().eval().requires_grad_(False)
    np.testing.assert_equal(importance_in(captured(frozen, tmp_path / "b.h5")), expected)
    assert not any(item.requires_grad for item in frozen.parameters())


def test_outputs_can_be_chosen(tmp_path):
    model = Ending(lambda y: {"scores": y, "sharp": (50 * y).sin(), "label": y.argmax(1)})
    dump = captured(model, tmp_path / "a.h5", outputs="*scores*")
    check_prediction(model, dump, outputs="*scores*")


def test_results_buffers_and_random_state_are_as_without_it(tmp_path):
    def run(model, context):
        torch.manual_seed(1)
        with context, torch.no_grad():
            results = [model(batch) for batch in BATCHES]
        assert not any(item.requires_grad for item in results)
        return results, model.state_dict(), torch.get_rng_state()

    model, numpy_state = network().train(), np.random.get_state()
    expected = run(copy.deepcopy(model), nullcontext())
    found = run(model, calibscope.capture(model, tmp_path / "a.h5", importance=True))
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    np.testing.assert_equal(np.random.get_state(), numpy_state)
    assert all(item.grad is None for item in model.parameters())
    assert "forward" not in vars(model)
    assert all(
        item.training and not item._forward_hooks and not item._forward_pre_hooks for item in model.modules()
    )


def test_a_training_step_gets_the_same_gradients(tmp_path):
    def gradients(model, context):
        torch.manual_seed(1)
        with context:
            for batch in BATCHES:
                model(batch).square().mean().backward()
        return [item.grad for item in model.parameters()]

    model = network()
    found = gradients(model, calibscope.capture(model, tmp_path / "a.h5", importance=True))
    torch.testing.assert_close(found, gradients(network(), nullcontext()), rtol=0, atol=0)


def test_a_fault_in_the_model_leaves_gradients_off(tmp_path):
    model = network().eval()
    with calibscope.capture(model, tmp_path / "a.h5", importance=True), torch.no_grad():
        model(BATCHES[0])
        with pytest.raises(RuntimeError, match="channels"):
            model(BATCHES[0][:, :2])
        assert not torch.is_grad_enabled()
        assert not model(BATCHES[1]).requires_grad


@pytest.mark.parametrize(
    ("end", "message"),
    [
        (lambda y: y.argmax(1), "no floating-point output.*return its scores"),
        (torch.Tensor.detach, "no gradient reaches 'output'"),
        (lambda y: (100 * y).round(), "no gradient reaches 'output'"),
    ],
)
def test_an_output_without_gradients_is_refused(tmp_path, end, message):
    with pytest.raises(calibscope.Error, match=message):
        captured(Ending(end), tmp_path / "a.h5")
    assert not (tmp_path / "a.h5").exists()


def test_submodules_that_are_called_directly_are_named(tmp_path):
    model = network().eval()
    with (
        pytest.warns(UserWarning, match="'0' got no importance: call the model itself"),
        calibscope.capture(model, tmp_path / "a.h5", importance=True),
    ):
        model[0](BATCHES[0])


def test_bfloat16_gives_about_the_same(tmp_path):
    model = network().eval()[5:]
    x, means = torch.from_numpy(normal(256, 288)), []
    for dtype in (torch.float32, torch.bfloat16):
        with calibscope.capture(model.to(dtype), tmp_path / "a.h5", importance=True), torch.no_grad():
            model(x.to(dtype))
        means.append({name: values.mean() for name, values in importance_in(tmp_path / "a.h5").items()})
    assert len(means[0]) == 4
    assert means[1] == pytest.approx(means[0], rel=0.03)
