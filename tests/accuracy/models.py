"""The pretrained models of the benchmark, exported to ONNX."""

from collections.abc import Callable
from dataclasses import dataclass

import inputs
import timm
import torch
import transformers


class SentenceEmbedding(torch.nn.Module):
    """As sentence-transformers runs it: the mean over the real tokens, at unit length."""

    def __init__(self, repository):
        super().__init__()
        self.bert = transformers.AutoModel.from_pretrained(repository, attn_implementation="eager")

    def forward(self, input_ids, attention_mask):
        mask = attention_mask[..., None].float()
        tokens = self.bert(input_ids, attention_mask=attention_mask).last_hidden_state
        return torch.nn.functional.normalize((tokens * mask).sum(1) / mask.sum(1), dim=1)


class NextToken(torch.nn.Module):
    def __init__(self, repository):
        super().__init__()
        self.gpt = transformers.AutoModelForCausalLM.from_pretrained(repository, attn_implementation="eager")

    def forward(self, input_ids):
        return self.gpt(input_ids, use_cache=False).logits


@dataclass(frozen=True)
class Model:
    repository: str
    load: Callable
    inputs: Callable
    output: str

    def export(self, batch, path):
        axes = {name: {0: "batch"} for name in [*batch, self.output]}
        # From 2.5 on there is a second exporter, which names and splits operators differently.
        exporter = {"dynamo": False} if torch.__version__ >= "2.5" else {}
        torch.onnx.export(
            self.load(self.repository).eval(),
            tuple(map(torch.from_numpy, batch.values())),
            str(path),
            input_names=list(batch),
            output_names=[self.output],
            dynamic_axes=axes,
            opset_version=17,
            **exporter,
        )


MODELS = {
    "resnet18": Model(
        "timm/resnet18.a1_in1k",
        lambda repository: timm.create_model(f"hf_hub:{repository}", pretrained=True),
        lambda _: inputs.images(),
        "logits",
    ),
    "minilm": Model("sentence-transformers/all-MiniLM-L6-v2", SentenceEmbedding, inputs.sentences, "embedding"),
    "distilgpt2": Model("distilbert/distilgpt2", NextToken, inputs.openings, "logits"),
}
