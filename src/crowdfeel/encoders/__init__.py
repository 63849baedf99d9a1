"""Pixels to vectors: backbones, their runtimes and the cache."""
