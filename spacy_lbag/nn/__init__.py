"""PyTorch modules: word inputs, the encoder and the task heads. Tensors in, tensors out."""
