"""The companion of calibscope: capture activation dumps, and define calibration methods of your own."""

from typing import TYPE_CHECKING

from calibscope.methods import Histogram, Layer, Range, Scales, Scheme, Statistics, method

if TYPE_CHECKING:
    from calibscope.torch_capture import capture

__all__ = ["Histogram", "Layer", "Range", "Scales", "Scheme", "Statistics", "capture", "method"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that custom methods need neither PyTorch nor h5py.
    if name == "capture":
        from calibscope.torch_capture import capture

        return capture
    raise AttributeError(f"module 'calibscope' has no attribute '{name}'")
