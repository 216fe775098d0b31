"""python -m calibscope: the steps, for ONNX models."""
