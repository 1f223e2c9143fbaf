"""The sentences that fine-tuning learns from, with their targets.

Treebanks, auxiliary files, augmented copies, a teacher's labels and rehearsed sentences all enter
through :meth:`Gold.add_corpus`.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from ..corpus.indexed import IndexedText
from ..nn.base_encoder import BaseEncoder, Encoded
from ..runtime.structures import UNKNOWN


class Gold:
    """A sequence of corpora, with targets for each of a network's heads.

    ``tags`` has one tag for each word that will be added, if the encoder reads tags.

    targets:
        A ``(words, columns)`` array for each head, with ``UNKNOWN`` where nothing is annotated.
    corpus_sizes:
        The number of sentences in each corpus. A batch comes from a single corpus.
    weights:
        ``(sentences,)``: how often an epoch has each sentence. With None, the corpora take turns.
    conventions:
        For each sentence, the name of the auxiliary treebank whose conventions it follows.
        The name is empty for the conventions that the heads are to predict.
    epoch_words:
        The words that count as an epoch for the default budget, if not all of them do.
    """

    def __init__(self, encoder: BaseEncoder, tags: Sequence[str | None] | None = None) -> None:
        self.targets: list[np.ndarray] = []
        self.corpus_sizes: list[int] = []
        self.weights: np.ndarray | None = None
        self.conventions: list[str] = []
        self.epoch_words: int | None = None
        self._encoder, self._tags = encoder, tags
        self._text = IndexedText.from_sentences(())
        self._encoded: Encoded | None = None

    @property
    def words(self) -> Encoded:
        """The words of all the corpora, as the encoder reads them."""
        if self._encoded is None:
            self._encoded = self._encoder.encode(self._text, self._tags)
        return self._encoded

    @property
    def word_count(self) -> int:
        return len(self._text.tokens)

    @property
    def weighted_word_count(self) -> float:
        """The number of words, where each counts as often as its sentence's weight says."""
        return self.word_count if self.weights is None else self.weights @ self._text.lengths

    def add_corpus(
        self,
        text: IndexedText,
        targets: Sequence[np.ndarray | None],
        *,
        weights: np.ndarray | float | None = None,
        conventions: Sequence[str] | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        """Append sentences, with a ``(words, columns)`` array of targets for each head.

        After the first corpus, a head's targets may be None, or have another number of columns.
        Whatever is missing is unknown. ``weights`` has one number for each sentence, or one for
        all; once a corpus has weights, any other has weights of 1. ``dtype`` is the type in which
        all targets are kept from now on.
        """
        if self.corpus_sizes:
            self.targets = [
                _appended(earlier, added, len(text.tokens), dtype)
                for earlier, added in zip(self.targets, targets, strict=True)
            ]
        else:
            self.targets = [np.asarray(array, dtype) for array in targets]
        if weights is not None or self.weights is not None:
            earlier_weights = np.ones(len(self._text)) if self.weights is None else self.weights
            added_weights = np.full(len(text), 1.0 if weights is None else weights)
            self.weights = np.append(earlier_weights, added_weights)
        self.corpus_sizes.append(len(text))
        self.conventions += conventions or [""] * len(text)
        self._text, self._encoded = self._text.followed_by(text), None

    def replace_targets(self, head_index: int, targets: np.ndarray | None) -> None:
        """Discard one head's targets. Any new ``targets`` are those of the first words."""
        self.targets[head_index][:] = UNKNOWN
        if targets is not None:
            self.targets[head_index][: len(targets), : targets.shape[1]] = targets

    def merge_twins(self) -> None:
        """Let earlier sentences take the targets that they lack from twins in the last corpus.

        A twin has the same words. Its weight becomes 0, so that one pass over those words teaches
        every head. A sentence with other conventions takes nothing. The corpora must have weights.
        """
        assert self.weights is not None
        text = self.words.text
        first_twin = len(text) - self.corpus_sizes[-1]
        rows = [*map(slice, text.starts.tolist(), (text.starts + text.lengths).tolist())]
        twins = {text.tokens[rows[at]].tobytes(): at for at in range(first_twin, len(text))}
        for number, sentence_rows in enumerate(rows[:first_twin]):
            twin = twins.get(text.tokens[sentence_rows].tobytes())
            if twin is None or self.conventions[number]:
                continue
            self.weights[twin] = 0
            for targets in self.targets:
                if (targets[sentence_rows] == UNKNOWN).all():
                    targets[sentence_rows] = targets[rows[twin]]


def _appended(
    earlier: np.ndarray, added: np.ndarray | None, words: int, dtype: DTypeLike | None
) -> np.ndarray:
    """Return ``earlier`` with rows for so many more ``words``, as wide as the wider array."""
    columns = max(earlier.shape[1], 0 if added is None else added.shape[1])
    joined = np.full((len(earlier) + words, columns), UNKNOWN, dtype or earlier.dtype)
    joined[: len(earlier), : earlier.shape[1]] = earlier
    if added is not None:
        joined[len(earlier) :, : added.shape[1]] = added
    return joined
