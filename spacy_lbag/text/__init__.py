"""Decisions about strings: where tokens and sentences start, a token's words, a word's lemma.

Each is a linear model over hashed features, learned from a treebank in seconds and run in about
a microsecond a decision.
"""
