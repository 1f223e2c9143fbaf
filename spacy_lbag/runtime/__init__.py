"""Prediction from stored arrays: scores, decoding, probabilities and constraints, without PyTorch.

A *runner* holds one model's weights, laid out for our kernels, and works on flat
``(words, width)`` arrays. No sum mixes sentences or depends on their number, so a sentence gets
the same bits alone as in any batch. Nothing here calls a BLAS, whose threads wait by spinning.
"""
