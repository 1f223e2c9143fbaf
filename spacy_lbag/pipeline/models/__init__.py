"""Thinc wrappers around the PyTorch modules, and the architectures that configs name."""
