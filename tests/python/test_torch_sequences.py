"""Where samples and tokens lie in models made of PyTorch's own modules, and what becomes of their masks."""

import warnings

import numpy as np
import pytest
import torch
from harness import report
from networks import grid, table
from torch import nn
from torch_dumps import axes, datasets, min_max

import calibscope

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

NONE = ("none", None)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def encoder(batch_first):
    layer = nn.TransformerEncoderLayer(8, 2, 12, batch_first=batch_first)
    return nn.TransformerEncoder(layer, 2, enable_nested_tensor=batch_first).eval()


def padding(*lengths):
    return torch.arange(max(lengths)) >= torch.tensor(lengths)[:, None]


def captured(model, path, *batches, **options):
    with calibscope.capture(model, path, **options), torch.no_grad():
        for batch in batches:
            model(*batch) if isinstance(batch, tuple) else model(batch)
    return path


class Tagger(nn.Module):
    """Its encoder is time first, and it makes the padding mask itself."""

    def __init__(self, batch_first):
        super().__init__()
        self.embed, self.encoder, self.head = nn.Embedding(20, 8), encoder(batch_first=False), nn.Linear(8, 3)
        self.batch_first = batch_first

    def forward(self, ids):
        def turned(tensor):
            return tensor.transpose(0, 1) if self.batch_first else tensor

        hidden = self.encoder(turned(self.embed(ids) * 2), src_key_padding_mask=turned(ids == 0).T)
        return self.head(turned(hidden))


def test_an_encoder_with_a_padding_mask_runs_all_its_modules(tmp_path):
    model, batch = encoder(batch_first=True), (torch.randn(3, 5, 8), None, padding(5, 2, 3))
    before = [vars(module).copy() for module in model.modules()]
    dump = captured(model, tmp_path / "a.h5", batch)
    assert axes(dump)["layers.1.linear1"] == (0, 1)
    real = ~batch[2]
    np.testing.assert_allclose(
        datasets(dump)["layers.1.norm2"][0].values[real], model(*batch).detach()[real], atol=1e-5
    )
    assert 0 < calibscope.verify(model, table(min_max(dump)), [batch], skip_padding=True).error < 0.05
    assert [vars(module) for module in model.modules()] == before


def test_a_nested_tensor_is_refused_by_name(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        nested = torch.nested.nested_tensor([torch.ones(2, 8), torch.ones(3, 8)])
    with pytest.raises(calibscope.Error, match="layer 'input' is a nested tensor"):
        captured(nn.Sequential(nn.Linear(8, 8)), tmp_path / "a.h5", nested)


@pytest.mark.parametrize("hidden", [-torch.inf, torch.finfo().min, -1e4])
def test_a_float_mask_is_neither_recorded_nor_rounded(tmp_path, hidden):
    model, batch = encoder(batch_first=True), (torch.randn(3, 5, 8), torch.full((5, 5), hidden).triu(1))
    entries = min_max(captured(model, tmp_path / "a.h5", batch))
    assert [name for name in entries if name.startswith("input")] == ["input[0]"]
    expected = calibscope.verify(model, table(entries), [batch]).error
    with pytest.warns(UserWarning, match=r"'input\[1\]' is an attention mask, and is not rounded"):
        found = calibscope.verify(model, table(entries | {"input[1]": grid(1e-7)}), [batch]).error
    assert found == expected < 0.05


def test_hidden_scores_stay_hidden():
    model = nn.Sequential(nn.Identity(), nn.Softmax(-1))
    with calibscope.apply(model, table({"0": grid(0.01)})):
        assert model(torch.tensor([[1.0, 1.0, -torch.inf]])).tolist() == [[0.5, 0.5, 0]]


@pytest.mark.parametrize("length", [3, 5])
def test_excluding_a_sample_of_a_time_first_model_drops_that_sample(tmp_path, length):
    values = torch.randn(length, 3, 8)
    values[:, 1] += 100
    dump = captured(encoder(batch_first=False), tmp_path / "a.h5", values)
    assert set(axes(dump).values()) == {(1, 0)}
    found = report("inspect", dump, "--exclude-sample", 1)["layers"]["input"]
    assert (found["count"], found["max"]) == (length * 16, values[:, ::2].max().item())


@pytest.mark.parametrize("batch_first", [False, True])
def test_the_order_around_a_time_first_encoder_is_found(tmp_path, batch_first):
    model, outer = Tagger(batch_first).eval(), (0, 1) if batch_first else (1, 0)
    ids, square = torch.randint(1, 20, (3, 5) if batch_first else (5, 3)), torch.randint(1, 20, (4, 4))

    def found(*batches, **options):
        layers = axes(captured(model, tmp_path / "a.h5", *batches, **options))
        return [layers[name] for name in ("embed", "encoder.layers.0.linear1", "head")]

    assert found(ids, square) == found(square, batch_first=batch_first) == [outer, (1, 0), outer]
    with pytest.warns(UserWarning, match="as many samples as tokens, so the sample axis of 'embed', 'head' is a"):
        assert found(square) == [outer, (1, 0), outer]


@pytest.mark.parametrize("batch_first", [False, True])
def test_a_padding_mask_that_the_model_makes_cuts_the_layers_before_it_too(tmp_path, batch_first):
    ids = torch.randint(1, 20, (3, 5)) * ~padding(5, 2, 3)
    model, batch = Tagger(batch_first).eval(), ids if batch_first else ids.T
    if torch.__version__ < "2":
        with pytest.warns(UserWarning, match="skip_padding has no effect.*passed by keyword"):
            captured(model, tmp_path / "a.h5", batch, skip_padding=True)
        return
    for parts in datasets(captured(model, tmp_path / "a.h5", batch, skip_padding=True, importance=True)).values():
        assert [part.values.shape[part.attributes["token_axis"]] for part in parts] == [5, 2, 3]


@pytest.mark.parametrize("additive", [False, True])
@pytest.mark.parametrize("batch_first", [False, True])
def test_a_key_padding_mask_cuts_each_sample(tmp_path, batch_first, additive):
    values, mask = torch.randn(3, 3, 8), padding(3, 1, 2).flip(1)
    given = torch.zeros(3, 3).masked_fill(mask, -torch.inf) if additive else mask
    batch = (values if batch_first else values.transpose(0, 1), None, given)
    layers = datasets(captured(encoder(batch_first), tmp_path / "a.h5", batch, skip_padding=True))
    for sample, part in enumerate(layers["input[0]" if additive else "input"]):
        np.testing.assert_array_equal(part.values.reshape(-1, 8), values[sample][~mask[sample]])
    assert [part.values.size for part in layers["layers.1.linear1"]] == [36, 12, 24]


def test_skip_padding_without_a_mask_is_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="skip_padding has no effect: no call had an attention_mask"):
        captured(encoder(batch_first=True), tmp_path / "a.h5", torch.randn(3, 5, 8), skip_padding=True)


@pytest.mark.parametrize("batch_first", [False, True])
def test_the_state_of_a_recurrent_layer_has_its_samples_second(tmp_path, batch_first):
    model = nn.Sequential(nn.GRU(8, 4, num_layers=2, batch_first=batch_first))
    found = axes(captured(model, tmp_path / "a.h5", torch.randn(2, 5, 8) if batch_first else torch.randn(5, 2, 8)))
    order = (0, 1) if batch_first else (1, 0)
    assert found == {"input": order, "0[0]": order, "0[1]": (1, None)}


def test_a_model_without_such_modules_can_be_declared_time_first(tmp_path):
    model = nn.Sequential(nn.Embedding(20, 8), nn.Linear(8, 4), nn.ReLU())
    dump = captured(model, tmp_path / "a.h5", torch.randint(20, (5, 3)), batch_first=False)
    assert set(axes(dump).values()) == {(1, 0)}


def test_tokens_that_the_model_transposes_are_followed(tmp_path):
    class Turning(nn.Sequential):
        def forward(self, ids):
            return super().forward(ids.T.contiguous())

    model = Turning(nn.Embedding(20, 8), nn.Linear(8, 4))
    assert set(axes(captured(model, tmp_path / "a.h5", torch.randint(20, (3, 5)))).values()) == {(1, 0)}
    with pytest.warns(UserWarning, match="as many samples as tokens"):
        assert set(axes(captured(model, tmp_path / "a.h5", torch.randint(20, (4, 4)))).values()) == {(1, 0)}


def test_the_positions_of_convolutions_are_no_tokens(tmp_path):
    images = nn.Sequential(nn.Conv2d(3, 4, 1), nn.ReLU(), nn.Flatten(), nn.Linear(64, 2))
    assert set(axes(captured(images, tmp_path / "a.h5", torch.randn(4, 3, 4, 4))).values()) == {(0, None)}
    text = nn.Sequential(nn.Embedding(20, 6), nn.Conv1d(6, 6, 1), nn.ReLU())
    found = axes(captured(text, tmp_path / "a.h5", torch.randint(20, (2, 6))))
    assert found == {"0": (0, 1), "1": (0, None), "2": (0, None)}


class Mixture(nn.Module):
    """Rows whose first value is positive go to the second expert."""

    def __init__(self, holder):
        super().__init__()
        self.router, self.holder = nn.Linear(8, 2), holder
        self.add_module(holder, nn.ModuleList(nn.Sequential(nn.Linear(8, 8), nn.ReLU()) for _ in range(2)))

    def forward(self, x):
        rows = x.reshape(-1, 8)
        result, gates = torch.zeros_like(rows), self.router(rows)
        for index, expert in enumerate(getattr(self, self.holder)):
            chosen = (rows[:, 0] > 0) == index
            result[chosen] = expert(rows[chosen]) * gates[chosen, index, None]
        return result.reshape(x.shape)


def routed(shape, count):
    """That many rows go to the second expert."""
    values = -torch.rand(shape)
    values.view(-1, 8)[-count:] *= -1
    return values


@pytest.mark.parametrize("holder", ["experts", "branches"])
@pytest.mark.parametrize("count", [3, 15], ids=["as many rows as samples", "all rows"])
def test_routed_rows_are_no_samples_but_the_router_has_tokens(tmp_path, holder, count):
    found = axes(captured(nn.Sequential(Mixture(holder)), tmp_path / "a.h5", routed((3, 5, 8), count)))
    assert (found["0.router"], found[f"0.{holder}.1.0"], found[f"0.{holder}.1.1"]) == ((0, 1), NONE, NONE)


def test_a_layer_loses_its_samples_when_a_later_batch_shows_that_it_is_routed(tmp_path):
    found = axes(captured(Mixture("branches"), tmp_path / "a.h5", routed((4, 8), 4), routed((4, 8), 1)))
    assert (found["router"], found["branches.0.0"], found["branches.1.0"]) == ((0, None), NONE, NONE)


def test_scales_for_each_channel_apply_to_rows_that_the_dump_has_restored(tmp_path):
    model, values = nn.Sequential(Mixture("experts")), routed((3, 5, 8), 4)
    assert datasets(captured(model, tmp_path / "a.h5", values))["0.router"][0].values.shape == (3, 5, 2)
    errors = [
        calibscope.verify(model, table({"0.router": grid([0.5, 0.1], [0, 0], axis=axis)}), values).error
        for axis in (1, 2)
    ]
    assert errors[0] == errors[1] > 0
