"""A new encoder whose word table starts from static vectors."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from ..corpus.vectors import Vectors
from ..nn.encoder import Encoder
from ..runtime.lexicon import FIRST_WORD
from ..runtime.sizes import EncoderSizes

logger = logging.getLogger(__name__)


def encoder_from_vectors(
    sizes: EncoderSizes, counts: Counter[str], tags: Sequence[str], vectors: Vectors
) -> Encoder:
    """The table has the vectors' width.

    Its words are those of the text, rare ones too if they have a vector, and then the first others
    that have one. Of the spellings that the table does not tell apart, the first counts.
    """
    lexicon = sizes.lexicon(counts, tags)
    in_text: Counter[str] = Counter()
    for form, count in counts.items():
        in_text[lexicon.key(form)] += count
    found: dict[str, np.ndarray] = {}
    for word, vector in vectors:
        key = lexicon.key(word)
        if key not in found and (key in in_text or len(found) < sizes.lexicon_size):
            found[key] = vector()
    covered = [key for key, _ in in_text.most_common() if key in found]
    words = list(dict.fromkeys([*lexicon.words, *covered, *found]))[: sizes.lexicon_size]
    rows = [row for row, word in enumerate(words) if word in found]
    width = len(next(iter(found.values())))
    encoder = Encoder(replace(sizes, word_width=width), lexicon.with_words(words))
    if rows:
        table = torch.from_numpy(np.stack([found[words[row]] for row in rows]))
        # Scaled as a whole, to the size of the random rows around them.
        scaled = table / table.square().mean().sqrt().clamp(min=1e-12)
        encoder.word_table.weight.data[torch.tensor(rows) + FIRST_WORD] = scaled
    share = sum(in_text[key] for key in covered) / max(1, in_text.total())
    logger.info("The vectors cover %.1f%% of the text's words", 100 * share)
    return encoder
