"""Tells what a file on the disk is. core/session/output.cpp has the same rules, and also knows its own exports."""

import codecs
import re
from enum import Enum
from pathlib import Path

_BYTES_READ = 1 << 16
_MODEL_SUFFIXES = {
    ".ckpt", ".engine", ".gguf", ".keras", ".onnxtxt", ".ort", ".pb", ".pbtxt", ".prototxt", ".pt", ".pth",
    ".safetensors", ".tflite",
}  # fmt: skip
# The field ir_version, then the tag of a later field of ModelProto.
_ONNX_START = re.compile(rb"\x08[\x01-\x3f][\x12\x1a\x22\x28\x32\x3a\x42]")
_SPACE_OR_COMMENTS = r"(?:\s|//[^\r\n]*[\r\n]|/\*(?:[^*]|\*(?!/))*\*/)*"
# Searched for, not parsed, so that a project with a merge conflict is still recognised.
_PROJECT_FORMAT = re.compile(rf'"format"{_SPACE_OR_COMMENTS}:{_SPACE_OR_COMMENTS}"calibscope-project"')
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


class Kind(Enum):
    DUMP = "a dump"
    KERAS_MODEL = "a Keras model"
    ONNX_MODEL = "an ONNX model"
    OTHER_MODEL = "a model"
    PROJECT = "a project"
    SUMMARY = "a summary file"
    TEXT = "a text file"
    BINARY = "a binary file"


def _is_keras(path: Path) -> bool:
    import h5py

    # HDF5 needs the lock if this process has the file open already, and cannot get it if another one is writing.
    for locking in (None, False):
        try:
            with h5py.File(path, "r", locking=locking) as file:
                # Keras 3 gives a file of weights no attributes, but always a group "vars".
                variables = file.get("vars")
                return not {"keras_version", "model_config"}.isdisjoint(file.attrs) or (
                    isinstance(variables, h5py.Group) and all(name.isdecimal() for name in variables)
                )
        except (OSError, RuntimeError, KeyError):
            continue
    return False


def kind_of(path: Path) -> Kind:
    """By the content if that tells, and else by the suffix. The file is not empty."""
    import h5py

    with path.open("rb") as file:
        start = file.read(_BYTES_READ)
    suffix = path.resolve().suffix.lower()
    has_utf16_mark = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = start.decode("utf-16" if has_utf16_mark else "utf-8", "replace")
    if h5py.is_hdf5(path):
        return Kind.KERAS_MODEL if _is_keras(path) else Kind.DUMP
    if start.startswith(b"\x89CALSUM") or suffix == ".calsum":
        return Kind.SUMMARY
    if _PROJECT_FORMAT.search(text) or suffix == ".calibscope":
        return Kind.PROJECT
    if _ONNX_START.match(start) or suffix == ".onnx":
        return Kind.ONNX_MODEL
    if suffix in _MODEL_SUFFIXES:
        return Kind.OTHER_MODEL
    return Kind.BINARY if _CONTROL_CHARACTER.search(text) else Kind.TEXT
