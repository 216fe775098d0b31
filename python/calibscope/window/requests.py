"""What the window can ask for. ui/workbench/model_requests.h is the other end."""

import math
import shutil
import warnings
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from calibscope.errors import Error, listed
from calibscope.images import Images
from calibscope.io.file_kinds import Kind
from calibscope.io.files import check_output, staged, write_json
from calibscope.onnx.apply import apply
from calibscope.onnx.batch_size import default_batch_size
from calibscope.onnx.capture import capture
from calibscope.onnx.extract import extract
from calibscope.onnx.facts import Facts
from calibscope.onnx.faulty_samples import checked_samples
from calibscope.onnx.float_model import load_float
from calibscope.onnx.input_files import ImageFiles, expand, files_among
from calibscope.onnx.inputs import Batches, shape_text
from calibscope.onnx.model import Model, load, name_of
from calibscope.onnx.pairing import Pairing
from calibscope.onnx.qdq import QdqModel
from calibscope.onnx.sample_errors import SampleErrors
from calibscope.onnx.saving import check_data_file, save
from calibscope.onnx.session import Session
from calibscope.onnx.trace import trace
from calibscope.onnx.verify import output_error, verify
from calibscope.progress import ProgressCallback, counting

Answer = dict[str, Any]


def _bounded(error: float) -> float | None:
    return error if math.isfinite(error) else None


class Request:
    def __init__(self, fields: Mapping[str, Any], on_progress: ProgressCallback) -> None:
        self._fields, self._on_progress = fields, on_progress
        self._source: Mapping[str, Any] = fields.get("model", {})
        self._batch_size: int | None = self._source.get("batch_size")

    def serve(self) -> Answer:
        commands = (self.check, self.capture, self.quantize, self.inspect, self.save)
        return {command.__name__: command for command in commands}[self._fields["command"]]()

    @cached_property
    def _model(self) -> Model:
        model = load(self._source["file"])
        if model.is_quantized:
            raise Error(f"{model.path} is quantized; open the float model, and give this one for comparison")
        return model

    def _items(self, key: str) -> list[Any]:
        size, mean, std = (self._source.get(name) for name in ("size", "mean", "std"))
        return [
            Images(path, size and (size[0], size[1]), mean, std)
            if isinstance(expand(path)[0], ImageFiles)
            else path
            for path in self._source[key]
        ]

    def _batches(self, items: list[Any]) -> Batches:
        return Batches(items, self._model, self._batch_size)

    def _without(self, excluded: list[int]) -> list[Any]:
        items = self._items("inputs")
        return list(self._batches(items).some_samples(excluded)) if excluded else items

    def _files_read(self) -> list[Path]:
        return [*self._model.files, *files_among([*self._source["inputs"], *self._source["held_out"]])]

    def _pairing(self) -> Pairing:
        return Pairing(Facts(load_float(self._model.path)), QdqModel(self._fields["quantized"]))

    def check(self) -> Answer:
        """The model's inputs are in the answer even if the data does not fit them."""
        answer: Answer = {
            "takes": [
                {
                    "name": name_of(value),
                    "type": value.dtype and value.dtype.numpy().name,
                    "shape": shape_text(value),
                }
                for value in self._model.inputs
            ]
        }
        try:
            self._model.float_outputs(None)
            answer["has_images"] = any(
                isinstance(item, Images) for item in self._items("inputs") + self._items("held_out")
            )
            if self._source["inputs"]:
                answer |= self._check_data()
            if self._fields["quantized"]:
                self._pairing()
            if self._fields["output"]:
                check_output(Path(self._fields["output"]), Kind.DUMP, self._files_read())
        except Error as error:
            answer["problem"] = str(error)
        return answer

    def _check_data(self) -> Answer:
        inputs, held_out = self._items("inputs"), self._items("held_out")
        self._batch_size = self._batch_size or default_batch_size(self._model, [*inputs, *held_out])
        session = Session.as_saved(self._model)
        answer: Answer = {}
        for key, items in (("samples", inputs), ("held_out_samples", held_out)):
            if items:
                first = next(iter(self._batches(items)))
                session.run(self._model.float_outputs(None), first.feed, first.label)
                samples = checked_samples(self._batches(items))
                answer[key] = len(samples.names)
                answer.setdefault("faulty", [{"sample": n, "seen": seen} for n, seen in samples.oversized.items()])
        if shared := set(map(Path.resolve, files_among(inputs))) & set(map(Path.resolve, files_among(held_out))):
            warnings.warn(
                f"{listed(map(str, shared), 1)} is among both the calibration and the held-out inputs",
                stacklevel=1,
            )
        return answer | {"batch_size": self._batch_size}

    def capture(self) -> Answer:
        output, compared = Path(self._fields["output"]), set()
        check_output(output, Kind.DUMP, self._files_read())
        if self._fields["quantized"]:
            pairing = self._pairing()
            compared = {name_of(pairing.originals.get(value)) for value in pairing.quantized.roundings}
            del pairing
        with staged(output, Kind.DUMP, Path(self._fields["scratch"])) as draft:
            try:
                capture(
                    self._model.path,
                    draft,
                    self._items("inputs"),
                    batch_size=self._batch_size,
                    placement=self._fields["placement"],
                    importance=self._fields["importance"],
                    typical_inputs=self._without(self._fields["excluded_samples"]),
                    also=compared if self._fields["placement"] == "compute" else frozenset(),
                    on_progress=self._on_progress,
                )
            except Error as error:
                # The unfinished dump that it points to is not kept.
                cause = error.__cause__ if isinstance(error.__cause__, Error) else error
                raise Error(str(cause).replace(str(draft), str(output))) from None
        return {}

    def quantize(self) -> Answer:
        output, excluded = Path(self._fields["output"]), self._fields["excluded_samples"]
        report = apply(
            self._model.path,
            self._fields["scales"],
            output,
            inputs=self._without(excluded),
            batch_size=self._batch_size,
            on_progress=self._on_progress,
        )
        for problem in report.problems:
            warnings.warn(problem, stacklevel=1)
        if report.missing:
            lacking = listed(report.missing, 2)
            warnings.warn(f"{lacking} stayed float: the dump was captured for another placement", stacklevel=1)
        return self._measure(output, excluded)

    def _measure(self, quantized: Path, excluded: list[int]) -> Answer:
        held_out, unseen, seen = self._items("held_out"), SampleErrors(), SampleErrors()
        result = verify(
            self._model.path,
            quantized,
            held_out or self._without(excluded),
            batch_size=self._batch_size,
            by_sample=unseen if held_out else None,
            on_progress=self._on_progress,
        )
        # With the excluded samples, so that all keep the numbers that they have in the dump.
        output_error(self._model, quantized, self._batches(self._items("inputs")), seen, self._on_progress)
        agreements = [item.top1_agreement for item in result.outputs.values() if item.top1_agreement is not None]
        return asdict(result) | {
            "outputs": None,
            "error": _bounded(result.error),
            "agreement": min(agreements, default=None),
            "held_out": bool(held_out),
            "calibration_errors": seen.result(excluded),
            "held_out_errors": unseen.result(),
        }

    def inspect(self) -> Answer:
        """Each part that is asked for and succeeds has its key in the answer."""
        parts = {"scales": self._write_scales, "trace": self._write_trace, "measurement": self._measure_as_it_is}
        answer, failures = {}, []
        for key in filter(self._fields.get, parts):
            try:
                answer[key] = parts[key]()
            except Error as error:
                failures.append(error)
                warnings.warn(str(error), stacklevel=1)
        if not answer:
            raise failures[0]
        return answer

    def _write_scales(self) -> Answer:
        with counting("extract", None, self._on_progress):
            extract(self._fields["quantized"], self._fields["scales"], self._source.get("file"))
        return {}

    def _write_trace(self) -> Answer:
        items = self._items("held_out") or self._without(self._fields["excluded_samples"])
        document = trace(self._model.path, self._fields["quantized"], items, on_progress=self._on_progress)
        write_json(Path(self._fields["trace"]), document | {"model": self._fields["title"]})
        return {}

    def _measure_as_it_is(self) -> Answer:
        return self._measure(Path(self._fields["quantized"]), self._fields["excluded_samples"])

    def save(self) -> Answer:
        """A model names its file of weights, so one that has such a file cannot just be copied."""
        output, result = Path(self._fields["output"]), load(self._fields["quantized"])
        protected = [*self._files_read(), *result.files]
        check_output(output, Kind.ONNX_MODEL, protected)
        if is_external := len(result.files) > 1:
            check_data_file(output, protected)
        with staged(output, Kind.ONNX_MODEL, Path(self._fields["scratch"])) as draft:
            if is_external:
                save(result, draft, external=True)
            else:
                shutil.copyfile(result.path, draft)
        return {}
