"""Pixels to vectors: backbones, their runtimes and the cache."""

import os

# ONNX Runtime reports its use to Microsoft unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
