"""Pre-training an encoder on raw text: local bags, masked words, and the loop."""
