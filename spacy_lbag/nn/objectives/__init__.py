"""The pre-training objectives of Zhang et al. (2020): LBag, MaskLM, their Hybrid, and BiLM.

- ``lbag.py``: LBag's local bags, its neighbour selectors and its loss (sections 2.1 and 2.2).
- ``language_models.py``: MaskLM and BiLM, which predict words.
- ``objective.py``: the module that training runs. It combines them, as in Hybrid (section 2.3).
- ``outcome.py``: the loss and the counts that all of them report.
- ``settings.py``: their settings.

This file imports nothing, so that the settings can be read without PyTorch.
"""
