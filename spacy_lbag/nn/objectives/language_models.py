"""The objectives that predict words: MaskLM, as in BERT, and BiLM, as in ELMo."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...runtime.lexicon import FIRST_WORD
from ..piece_batches import PieceBatch
from ..subwords import SubwordEncoder
from ..word_encoder import Encoder
from ..word_input import WordBatch
from .outcome import NO_TARGET, RULED_OUT, Outcome, softmax_outcome
from .settings import ObjectiveSettings


def masklm_outcome(
    predictor: nn.Module,
    encoder: Encoder | SubwordEncoder,
    batch: WordBatch | PieceBatch,
    states: Tensor,
    is_masked: Tensor,
    expected_count: float,
) -> Outcome:
    """Predict the ``(batch, n)`` masked words from the states of the corrupted batch.

    ``batch`` is the one before corruption. A GPU takes a fixed number of places, somewhat more than
    ``expected_count``, with the masked ones first. The few masked words that an unusual draw leaves
    out give no loss.
    """
    is_masked = is_masked.flatten()
    if states.is_cpu:
        count = int(is_masked.sum())
    else:
        count = min(len(is_masked), int(expected_count + 2 * expected_count**0.5) + 1)
    places = is_masked.float().topk(count, sorted=False).indices
    words = torch.where(is_masked[places], batch.words.flatten()[places], NO_TARGET)
    chosen = states.flatten(0, 1).index_select(0, places)
    if isinstance(encoder, SubwordEncoder):
        assert isinstance(batch, PieceBatch)
        vectors = encoder.word_vectors(batch).flatten(0, 1)
        all_words = batch.words.masked_fill(~batch.is_word, NO_TARGET).flatten()
        return predictor(chosen, words, vectors, all_words)
    return predictor(chosen, words, encoder.word_table.weight)


def bilm_outcomes(
    predictors: nn.ModuleList, encoder: Encoder, batch: WordBatch
) -> dict[str, Outcome]:
    """Predict each word from its left context and from its right, in two passes of one encoder."""
    words = batch.words.masked_fill(~batch.is_word, NO_TARGET)
    has_next, table = batch.is_word[:, 1:], encoder.word_table.weight
    rightward, leftward = encoder(batch, direction=1), encoder(batch, direction=-1)
    previous_words = words[:, :-1].masked_fill(~has_next, NO_TARGET)
    predict_next, predict_previous = predictors
    return {
        "next": predict_next(rightward[:, :-1].flatten(0, 1), words[:, 1:].flatten(), table),
        "previous": predict_previous(
            leftward[:, 1:].flatten(0, 1), previous_words.flatten(), table
        ),
    }


class WordPredictor(nn.Module):
    """Predicts a word by an ELU layer and a softmax tied to the word table's commonest rows."""

    def __init__(self, width: int, word_width: int, settings: ObjectiveSettings) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, word_width)
        self.bias = nn.Parameter(torch.zeros(settings.predicted_words))

    def forward(self, states: Tensor, words: Tensor, table: Tensor) -> Outcome:
        """Score ``(places, width)`` states against ``(places,)`` words."""
        # The gradient of even a whole slice is one more copy of the table.
        if FIRST_WORD + len(self.bias) < len(table):
            table = table[: FIRST_WORD + len(self.bias)]
        bias = functional.pad(self.bias, (FIRST_WORD, 0), value=RULED_OUT)[: len(table)]
        hidden = functional.elu(self.hidden(states)) * (2 * table.shape[1] ** -0.5)
        scores = functional.linear(hidden, table, bias)
        is_predicted = (words >= FIRST_WORD) & (words < len(table))
        return softmax_outcome(scores, torch.where(is_predicted, words, NO_TARGET), self.training)


class WordMatcher(nn.Module):
    """Predicts a word for a subword encoder, by matching its pieces among the batch's words.

    Any few thousand rows of a table for a hundred languages would miss the text's own words.
    """

    def __init__(self, width: int, word_width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, word_width)

    def forward(self, states: Tensor, words: Tensor, vectors: Tensor, all_words: Tensor) -> Outcome:
        """Score ``(places, width)`` states against ``(places,)`` words.

        ``vectors`` is ``(candidates, word width)``, and ``all_words`` is -1 at padding.
        """
        keys = functional.layer_norm(vectors - vectors.mean(0), vectors.shape[1:])
        scores = (self.hidden(states) @ keys.T).float() * keys.shape[1] ** -0.5
        scores = scores.masked_fill(all_words == NO_TARGET, RULED_OUT)
        is_right, has_target = words[:, None] == all_words, words != NO_TARGET
        losses = scores.logsumexp(1) - scores.masked_fill(~is_right, RULED_OUT).logsumexp(1)
        right = (all_words[scores.argmax(1)] == words) & has_target
        count = has_target.sum()
        return Outcome((losses * has_target).sum() / count.clamp(min=1), count, right.sum())
