"""The steps for PyTorch modules. These modules need torch."""
