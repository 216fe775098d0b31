"""ONNX's operators in PyTorch, whose autograd then differentiates a model. Only this folder imports both."""
