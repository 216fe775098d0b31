import os

# PPQ was written for an older protobuf. This must be set before any toolkit imports that.
os.environ["PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"] = "python"
