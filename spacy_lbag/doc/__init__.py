"""Converting between spaCy's Docs, made of tokens, and our sentences of syntactic words.

Start with ``conversion``, which goes both ways, and ``layout``, which maps words to tokens.
``records`` and ``record_format`` keep on a token what spaCy has no attribute for, such as the two
words of German ``zum``.
"""
