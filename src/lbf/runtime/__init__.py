"""Inference: the Python around the kernels, from pixels to fits."""
