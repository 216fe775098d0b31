"""The pretrained models of the benchmark, and their export to ONNX."""

import contextlib
import sys
from collections.abc import Callable
from dataclasses import dataclass

import inputs
import timm
import torch
import transformers

EXPORTERS = ("torchscript", "dynamo")


def pretrained(kind, repository):
    return kind.from_pretrained(repository, dtype=torch.float32)


class SentenceEmbedding(torch.nn.Module):
    """As sentence-transformers runs it: the mean over the real tokens, at unit length."""

    def __init__(self, repository):
        super().__init__()
        self.bert = pretrained(transformers.AutoModel, repository)

    def forward(self, input_ids, attention_mask):
        mask = attention_mask[..., None].float()
        tokens = self.bert(input_ids, attention_mask=attention_mask).last_hidden_state
        return torch.nn.functional.normalize((tokens * mask).sum(1) / mask.sum(1), dim=1)


class TextClassifier(torch.nn.Module):
    def __init__(self, repository):
        super().__init__()
        self.bert = pretrained(transformers.AutoModelForSequenceClassification, repository)

    def forward(self, input_ids, attention_mask):
        return self.bert(input_ids, attention_mask=attention_mask).logits


class TokenClassifier(TextClassifier):
    def __init__(self, repository):
        torch.nn.Module.__init__(self)
        self.bert = pretrained(transformers.AutoModelForTokenClassification, repository)


class NextToken(torch.nn.Module):
    def __init__(self, repository):
        super().__init__()
        self.lm = pretrained(transformers.AutoModelForCausalLM, repository)

    def forward(self, input_ids):
        # Without a mask it looks for packed sequences, with an operator that TorchScript cannot export.
        return self.lm(input_ids, attention_mask=torch.ones_like(input_ids), use_cache=False).logits


class ImageClassifier(torch.nn.Module):
    def __init__(self, repository):
        super().__init__()
        self.net = pretrained(transformers.AutoModelForImageClassification, repository)

    def forward(self, image):
        return self.net(image).logits


class ImageEmbedding(torch.nn.Module):
    def __init__(self, repository):
        super().__init__()
        self.net = pretrained(transformers.AutoModel, repository)

    def forward(self, image):
        return self.net(image).pooler_output


class SpeechEncoder(torch.nn.Module):
    def __init__(self, repository):
        super().__init__()
        self.encoder = pretrained(transformers.AutoModel, repository).encoder

    def forward(self, features):
        return self.encoder(features).last_hidden_state


def from_timm(repository):
    return timm.create_model(f"hf_hub:{repository}", pretrained=True)


def imagenet(_repository):
    return inputs.images(inputs.IMAGENET)


@dataclass(frozen=True)
class Model:
    repository: str
    load: Callable
    inputs: Callable
    is_transformer: bool = True

    def export(self, arrays, path, exporter):
        """With a free batch size, and otherwise the exporter's defaults."""
        example = tuple(torch.from_numpy(values[:2]) for values in arrays.values())
        if exporter == "dynamo":
            options = {"dynamo": True, "dynamic_shapes": tuple({0: "batch"} for _ in example)}
        else:
            options = {"dynamo": False, "dynamic_axes": {name: {0: "batch"} for name in [*arrays, "output"]}}
        with contextlib.redirect_stdout(sys.stderr):
            module = self.load(self.repository).eval()
            torch.onnx.export(
                module, example, str(path), input_names=[*arrays], output_names=["output"], **options
            )


MODELS = {
    "resnet18": Model("timm/resnet18.a1_in1k", from_timm, imagenet, is_transformer=False),
    "minilm": Model("sentence-transformers/all-MiniLM-L6-v2", SentenceEmbedding, inputs.sentences),
    "distilbert": Model(
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english", TextClassifier, inputs.sentences
    ),
    "distilgpt2": Model("distilbert/distilgpt2", NextToken, inputs.openings),
    "smollm2": Model("HuggingFaceTB/SmolLM2-135M-Instruct", NextToken, inputs.openings),
    "vit": Model("google/vit-base-patch16-224", ImageClassifier, lambda _: inputs.images(inputs.CENTRED)),
    "whisper": Model("openai/whisper-tiny", SpeechEncoder, inputs.speech),
}

# No default was chosen by looking at these.
UNSEEN_MODELS = {
    "resnet50": Model("microsoft/resnet-50", ImageClassifier, imagenet, is_transformer=False),
    "bert-ner": Model("dslim/bert-base-NER", TokenClassifier, inputs.sentences),
    "dinov2": Model("facebook/dinov2-small", ImageEmbedding, imagenet),
}
