"""Training in plain PyTorch, without spaCy.

``loop`` runs a stage, which is one of ``pretraining``, ``fine_tuning`` and ``self_training``.
``supervision`` holds the annotated sentences that stages read, and ``text_cache`` the raw text.
"""
