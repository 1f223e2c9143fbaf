"""The training configs. Installed as ``spacy_lbag.configs``."""
