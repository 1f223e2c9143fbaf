"""From strings to languages, tokens, sentences, the words of a token, and lemmas.

Each model is linear over hashed features. It learns from a treebank in seconds, and takes about a
microsecond for a decision.
"""
