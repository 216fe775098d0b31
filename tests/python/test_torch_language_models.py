"""Linear inputs, the key-value cache and padding, on tiny models of the transformers library."""

import copy

import numpy as np
import pytest
import torch
from harness import report
from networks import grid, relative_error, table
from torch_dumps import axes, datasets, min_max, predicted_errors

import calibscope

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SIZES = {"vocab_size": 50, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
DECODER = {**SIZES, "intermediate_size": 48, "num_key_value_heads": 2}
TOKENS = {"bos_token_id": 1, "eos_token_id": None, "pad_token_id": 0}
MODELS = {
    "llama": ("LlamaForCausalLM", {**DECODER, **TOKENS}),
    "gpt2": ("GPT2LMHeadModel", {**SIZES, **TOKENS}),
    "opt": ("OPTForCausalLM", {**SIZES, **TOKENS, "ffn_dim": 48, "word_embed_proj_dim": 32}),
    "bert": ("BertForMaskedLM", {**SIZES, "intermediate_size": 48}),
    "mixtral": ("MixtralForCausalLM", {**DECODER, "num_local_experts": 2, "experts_implementation": "eager"}),
    "t5": ("T5ForConditionalGeneration", {**SIZES, "d_kv": 8, "d_ff": 48, "num_decoder_layers": 2}),
}
ATTENTION = "model.layers.1.self_attn"
EVERYTHING = {"record": "linear-inputs", "kv_cache": True}


def tiny(kind="llama"):
    name, options = MODELS[kind]
    architecture = getattr(transformers, name)
    torch.manual_seed(0)
    return architecture(architecture.config_class(**options)).eval()


def tokens(samples, length, seed=0):
    return torch.randint(2, 50, (samples, length), generator=torch.Generator().manual_seed(seed))


def padded(lengths, side="right", seed=0):
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    mask = (mask.flip(1) if side == "left" else mask).long()
    return {"input_ids": tokens(*mask.shape, seed) * mask, "attention_mask": mask}


def alone(batches):
    """Each sample without its padding."""
    rows = (row for batch in batches for row in zip(batch["input_ids"], batch["attention_mask"], strict=True))
    return [{"input_ids": ids[mask.bool()][None]} for ids, mask in rows]


def captured(model, path, batches, mode=torch.no_grad, **options):
    with calibscope.capture(model, path, **options), mode():
        for batch in batches:
            model(**batch)
    return path


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_every_linear_of_llama_has_its_input_and_readers_share_an_owner(tmp_path, mode):
    # As many samples as tokens and heads.
    model = tiny()
    dump = captured(model, tmp_path / "a.h5", [{"input_ids": tokens(2, 2)}], mode, importance=True, **EVERYTHING)
    layers = {name: parts[0] for name, parts in datasets(dump).items()}
    inputs = [f"{name}:input" for name, module in model.named_modules() if isinstance(module, torch.nn.Linear)]
    cache = [f"kv.{index}.{part}" for index in (0, 1) for part in ("key", "value")]
    assert axes(dump) == dict.fromkeys(inputs, (0, 1)) | dict.fromkeys(cache, (0, 2))
    ties = {
        name: item.attributes["scale_from"] for name, item in layers.items() if "same_tensor" in item.attributes
    }
    pairs = [("self_attn.k", "self_attn.q"), ("self_attn.v", "self_attn.q"), ("mlp.up", "mlp.gate")]
    assert ties == {
        f"model.layers.{index}.{reader}_proj:input": f"model.layers.{index}.{owner}_proj:input"
        for index in (0, 1)
        for reader, owner in pairs
    }
    assert set(datasets(dump, "weights_of")) == set(inputs) - set(ties)
    assert set(datasets(dump, "importance_of")) == set(layers) - set(ties)
    weights = sum(model.get_submodule(name.removesuffix(":input")).weight.numel() for name in inputs)
    assert sum(layers[name].attributes["macs"] for name in inputs) == 4 * weights


def test_the_weights_of_gpt2_are_read_transposed(tmp_path):
    model = tiny("gpt2")
    dump = captured(model, tmp_path / "a.h5", [{"input_ids": tokens(2, 5)}], **EVERYTHING)
    name = "transformer.h.0.mlp.c_proj"
    weight = model.get_submodule(name).weight.detach()
    np.testing.assert_array_equal(datasets(dump, "weights_of")[f"{name}:input"][0].values[0], weight.abs().amax(1))
    assert datasets(dump)[f"{name}:input"][0].attributes["macs"] == 10 * weight.numel()
    assert datasets(dump)["kv.1.key"][0].attributes["cached_by"] == "transformer.h.1.attn"


def cache_in(result):
    return next(value for value in result.values() if hasattr(value, "get_seq_length"))


def test_the_cache_is_recorded_as_it_is_stored(tmp_path):
    model = tiny()
    with calibscope.capture(model, tmp_path / "a.h5", kv_cache=True, importance=True) as dump, torch.no_grad():
        cache = cache_in(model(tokens(3, 5)))
    (keys,), (values,) = (datasets(dump)[f"kv.1.{part}"] for part in ("key", "value"))
    np.testing.assert_array_equal(keys.values, cache.layers[1].keys)
    np.testing.assert_array_equal(values.values, cache.layers[1].values)
    assert (keys.attributes["cached_by"], keys.attributes["channel_axis"]) == (ATTENTION, 3)
    assert "update" not in vars(cache)


@pytest.mark.parametrize("importance", [False, True])
def test_a_decoding_step_cannot_pass_for_position_0(tmp_path, importance):
    model, batch = tiny(), padded([5, 3], "left")
    expected = model.generate(**batch, max_new_tokens=3)
    with (
        pytest.warns(UserWarning, match="no token positions; for those, call the model on the finished"),
        calibscope.capture(
            model, tmp_path / "a.h5", skip_padding=True, importance=importance, **EVERYTHING
        ) as dump,
    ):
        assert torch.equal(model.generate(**batch, max_new_tokens=3), expected)
    assert set(axes(dump).values()) == {(0, None)}
    assert [part.values.shape[2] for part in datasets(dump)["kv.0.key"]] == [5, 3, 1, 1, 1, 1]


@pytest.mark.parametrize("kind", ["dynamic", "static"])
def test_attention_uses_the_rounded_cache_in_prefill_and_in_generate(kind):
    model, options = tiny(), {"max_new_tokens": 3, "output_logits": True, "return_dict_in_generate": True}
    # Values that all round to zero are as if v_proj had no weights.
    without_values = copy.deepcopy(model)
    without_values.get_submodule(f"{ATTENTION}.v_proj").weight.data.zero_()
    expected = without_values.generate(tokens(2, 5), **options).logits
    with calibscope.apply(model, table({"kv.1.value": grid(1000.0)})):
        found = model.generate(tokens(2, 5), cache_implementation=kind, **options).logits
    torch.testing.assert_close(found, expected)
    assert not torch.allclose(model.generate(tokens(2, 5), **options).logits[0], expected[0], atol=1e-3)


def test_a_capture_within_apply_sees_the_rounded_cache(tmp_path):
    model = tiny()
    with calibscope.apply(model, table({"kv.0.key": grid(0.125)})):
        dump = captured(model, tmp_path / "a.h5", [{"input_ids": tokens(2, 5)}], kv_cache=True)
    keys = datasets(dump)["kv.0.key"][0].values
    assert keys.any()
    assert not (keys % 0.125).any()


def test_a_missing_cache_is_an_error(tmp_path):
    model, batch = tiny(), {"input_ids": tokens(2, 5), "use_cache": False}
    with pytest.raises(calibscope.Error, match="filled no key-value cache; call it with use_cache=True"):
        captured(model, tmp_path / "a.h5", [batch], kv_cache=True)
    assert not (tmp_path / "a.h5").exists()
    scales = table({"kv.0.key": grid(0.1), "lm_head:input": grid(0.1)})
    with pytest.raises(calibscope.Error, match="scales for keys and values, but the model filled no"):
        calibscope.verify(model, scales, batch)
    with pytest.warns(UserWarning, match=r"'kv\.0\.key'.*use_cache=True"), calibscope.apply(model, scales):
        model(**batch)


@pytest.mark.parametrize(
    ("kind", "side"), [("llama", "right"), ("opt", "left"), ("gpt2", "right"), ("bert", "right")]
)
def test_without_padding_each_sample_is_as_if_it_had_run_alone(tmp_path, kind, side):
    model, batches = tiny(kind), [padded([3, 4, 1, 2], side), padded([6, 2], side, seed=1)]
    options = {"record": "linear-inputs", "kv_cache": kind != "bert"}
    dump = captured(model, tmp_path / "a.h5", batches, skip_padding=True, **options)
    expected = datasets(captured(model, tmp_path / "b.h5", alone(batches), **options))
    assert list(datasets(dump)) == list(expected)
    for name, parts in datasets(dump).items():
        assert [part.values.shape[part.attributes["token_axis"]] for part in parts] == [3, 4, 1, 2, 6, 2]
        for part, reference in zip(parts, expected[name], strict=True):
            np.testing.assert_allclose(part.values, reference.values, atol=1e-5)
    # The reader numbers the samples alike in all layers.
    for name, layer in report("inspect", dump, "--exclude-sample", 4)["layers"].items():
        assert layer["count"] == sum(part.values.size for index, part in enumerate(expected[name]) if index != 4)


def test_padding_does_not_count_in_verify_and_sensitivity(tmp_path):
    model, batches = tiny(), [padded([9, 2, 3])]
    scales = table(min_max(captured(model, tmp_path / "a.h5", alone(batches), **EVERYTHING), codes=7))
    expected = calibscope.verify(model, scales, alone(batches))
    found = calibscope.verify(model, scales, batches, skip_padding=True)
    assert list(found.outputs) == ["output[logits]"]
    assert found.error == pytest.approx(expected.error, rel=1e-3)
    assert calibscope.verify(model, scales, batches).error != pytest.approx(expected.error, rel=0.02)
    assert calibscope.sensitivity(model, scales, batches, skip_padding=True) == pytest.approx(
        calibscope.sensitivity(model, scales, alone(batches)), rel=1e-3
    )


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_importance_predicts_what_sensitivity_measures_without_padding(tmp_path, mode):
    model = tiny()
    batches = [padded([24, *range(3, 14)], "left", seed) for seed in range(3)]
    dump = captured(model, tmp_path / "a.h5", batches, mode, skip_padding=True, importance=True, **EVERYTHING)
    entries = min_max(dump)
    measured = calibscope.sensitivity(model, table(entries), batches, skip_padding=True)
    assert len(measured) == 13
    assert predicted_errors(dump, entries) == pytest.approx(measured, rel=0.15)


def test_a_batch_may_hold_a_cache():
    model, ids = tiny(), tokens(2, 6)
    with torch.no_grad():
        result = model(ids[:, :4])
    key = next(key for key, value in result.items() if value is cache_in(result))
    batch, scales = {"input_ids": ids[:, 4:], key: cache_in(result)}, table({"lm_head:input": grid(0.5)})
    with torch.no_grad():
        expected = model(ids).logits[:, 4:]
        with calibscope.apply(model, scales):
            error = relative_error(expected.numpy(), model(ids).logits[:, 4:].numpy())
    assert calibscope.verify(model, scales, [batch, batch]).error == pytest.approx(error, rel=1e-3)
    assert cache_in(result).get_seq_length() == 4


def test_experts_have_no_samples_even_if_each_gets_every_token(tmp_path):
    model, batches = tiny("mixtral"), [{"input_ids": tokens(3, 5)}]
    found = axes(captured(model, tmp_path / "a.h5", batches))
    block = "model.layers.0.mlp"
    assert found[f"{block}.experts.act_fn"] == found[f"{block}.experts.act_fn#2"] == ("none", None)
    assert found[f"{block}.gate[0]"] == (0, 1)
    with pytest.warns(UserWarning, match=f"within '{block}.experts', .* are not recorded"):
        captured(model, tmp_path / "b.h5", batches, record="linear-inputs")


def test_an_encoder_and_a_decoder_have_their_own_padding(tmp_path):
    def lengths(source, target):
        batch = padded(source) | {f"decoder_{key}": value for key, value in padded(target).items()}
        layers = datasets(captured(tiny("t5"), tmp_path / "a.h5", [batch], skip_padding=True, **EVERYTHING))
        return [[part.values.shape[2] for part in layers[name]] for name in ("kv.cross.1.key", "kv.1.key")]

    assert lengths([6, 2], [3, 4]) == [[6, 2], [3, 4]]
    with pytest.warns(UserWarning, match="one length and different padding"):
        assert lengths([4, 2], [4, 3]) == [[4, 3], [4, 3]]


def test_a_mask_that_does_not_show_the_padding_is_refused(tmp_path):
    square = {"input_ids": tokens(2, 5), "attention_mask": torch.zeros(2, 1, 5, 5)}
    with pytest.raises(calibscope.Error, match="'attention_mask' as a tensor by sample and position"):
        captured(tiny(), tmp_path / "a.h5", [square], skip_padding=True)
    with pytest.raises(calibscope.Error, match="leaves sample 1 of a batch without any token"):
        captured(tiny(), tmp_path / "a.h5", [padded([3, 0])], skip_padding=True)
