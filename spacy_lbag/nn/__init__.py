"""PyTorch modules: tensors in, tensors out.

- ``word_encoder``, ``subwords`` and ``hugging_face`` are the three kinds of encoder.
- ``heads/`` has the tagger, the biaffine parser and the entity recogniser.
- ``objectives/`` has the pre-training objectives: LBag, MaskLM and BiLM.
- ``storage`` saves and loads their weights, which ``runtime/`` can run without PyTorch.
"""
