"""Keeps the flat module paths of release 0.1 importable, for users' scripts and pickled results."""

import importlib
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_NEW_PATHS = {
    "dump_writer": ["io.dump_writer"],
    "file_kinds": ["io.file_kinds"],
    "files": ["io.files"],
    "onnx_apply": ["onnx.apply"],
    "onnx_capture": ["onnx.capture"],
    "onnx_inputs": ["onnx.input_files", "onnx.inputs"],
    "onnx_masks": ["onnx.masks"],
    "onnx_model": ["onnx.model", "onnx.float_model", "onnx.session"],
    "onnx_precision_guards": ["onnx.precision_guards"],
    "onnx_quantizer": ["onnx.layout", "onnx.quantizer"],
    "onnx_sensitivity": ["onnx.sensitivity"],
    "onnx_shape_values": ["onnx.shape_values"],
    "onnx_verify": ["onnx.verify"],
    "ranks": ["io.ranks"],
    "recording": ["io.recording"],
    "scale_file": ["io.scale_file"],
    "sensitivity_file": ["io.sensitivity_file"],
    "torch_apply": ["torch.apply"],
    "torch_capture": ["torch.capture"],
    "torch_hooks": ["torch.hooks"],
    "torch_measure": ["torch.measure"],
    "torch_rounding": ["torch.rounding"],
}


class OldPathImporter(MetaPathFinder, Loader):
    """An entry for `sys.meta_path`. Filling `sys.modules` instead would import every framework up front."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        return ModuleSpec(name, self) if package == "calibscope" and old in _NEW_PATHS else None

    def exec_module(self, module: ModuleType) -> None:
        for new in _NEW_PATHS[module.__name__.partition(".")[2]]:
            names = vars(importlib.import_module(f"calibscope.{new}"))
            vars(module).update({name: value for name, value in names.items() if not name.startswith("_")})
