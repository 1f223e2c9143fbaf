"""Training in plain PyTorch: the optimizer, budgets, checkpoints and fine-tuning."""
