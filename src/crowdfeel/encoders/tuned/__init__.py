"""SigLIP 2 tuned for CPUs: an ONNX graph in int8, written straight from its weights."""
