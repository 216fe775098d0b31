"""Records the importance of an ONNX model's tensors: from gradients if it can, and else by measuring."""

import importlib.util
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

from calibscope.errors import Error, NoGradients, listed
from calibscope.io.recording import Recording
from calibscope.name_filter import Patterns
from calibscope.onnx.facts import Facts
from calibscope.onnx.float_paths import FloatPaths
from calibscope.onnx.inputs import Batch
from calibscope.onnx.layout import Layout
from calibscope.onnx.mean_importance import MeanImportance
from calibscope.onnx.model import name_of
from calibscope.onnx.session import Session
from calibscope.output_error import Arrays, OutputPower, check_reference
from calibscope.progress import ProgressCallback

if TYPE_CHECKING:
    from calibscope.onnx.autograd.replay import Replay


def has_pytorch() -> bool:
    return importlib.util.find_spec("torch") is not None


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)


class Importance:
    def __init__(self, facts: Facts, layout: Layout, outputs: Patterns | None) -> None:
        self._facts, self._layout, self._path = facts, layout, facts.model.path
        self._outputs = self._chosen_outputs(outputs)
        self._power = OutputPower()
        self._replay: Replay | None = None
        paths = FloatPaths(facts.model, layout.tensors, self._outputs)
        if not paths.sources:
            raise Error(
                f"{self._path}: no recorded tensor has a gradient in {listed(self._outputs)}, so importance "
                "cannot be computed; export the model with its logits or scores as outputs"
            )
        self._sources, self._mean = paths.sources, MeanImportance(paths.sources)
        try:
            self._replay = self._replay_of(paths)
        except NoGradients as cause:
            self._note(cause)
        self.needs = [*self._replay.needs, *self._outputs] if self._replay else []
        """The further tensors that `add` must be given."""

    def _chosen_outputs(self, patterns: Patterns | None) -> list[str]:
        model = self._facts.model
        try:
            floats = model.float_outputs(None)
        except Error as error:
            raise Error(f"{error}, so importance cannot be computed; export it with its scores") from None
        if patterns is None and (
            rest := [name for name in map(name_of, model.graph.outputs) if name not in floats]
        ):
            _warn(f"{self._path}: importance leaves out {listed(rest)}, since only float outputs have an error")
        return model.float_outputs(patterns)

    def _replay_of(self, paths: FloatPaths) -> "Replay":
        try:
            from calibscope.onnx.autograd.replay import Replay
        except (ImportError, OSError) as error:
            cause = f"does not load ({error})" if has_pytorch() else "is not installed"
            raise NoGradients(f"PyTorch {cause}") from error
        return Replay(self._facts, self._layout, paths, self._outputs)

    def _note(self, cause: NoGradients) -> None:
        _warn(
            f"{self._path} cannot be differentiated: {cause}. One importance per tensor is measured instead, "
            "which gives coarse predictions and does not support output-mse"
        )

    def look_ahead(self, session: Session, batches: Iterable[Batch]) -> None:
        """Errors are relative to the outputs of all batches. Without this, to those of the batches so far."""
        if self._replay:
            self._power = OutputPower(session.run(self._outputs, batch.feed, batch.label) for batch in batches)

    def add(self, batch: Batch, tensors: Arrays, recording: Recording) -> Arrays:
        """Returns the batch's importance as the bits of bfloat16, if it comes from gradients."""
        self._mean.add(batch)
        if self._replay:
            check_reference({name: tensors[name] for name in self._outputs}, batch.label)
            try:
                return self._replay.importance(tensors, self._power)
            except NoGradients as cause:
                self._note(cause)
                self._replay = None
                recording.drop_importance()
        return {}

    def finish(self, session: Session, recording: Recording, on_progress: ProgressCallback) -> None:
        """May change the model."""
        if not self._replay:
            means = self._mean.measure(session, self._facts, self._layout, self._outputs, on_progress)
            recording.write_mean_importance(means)
            if lacking := [name for name in self._sources if name not in means]:
                _warn(f"{listed(lacking)} got no importance: rounding changes an output's shape, or gives NaN")
        if cut_off := sorted(set(self._layout.tensors).difference(self._sources)):
            _warn(f"{listed(cut_off)} got no importance: no gradient leads from there to {listed(self._outputs)}")
