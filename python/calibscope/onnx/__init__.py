"""The steps for ONNX models. These modules need onnx and onnxruntime."""
