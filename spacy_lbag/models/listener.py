"""How a component gets the states of the shared encoder."""

from collections.abc import Callable, Iterable
from typing import Any

from spacy.pipeline.tok2vec import Tok2VecListener
from spacy.tokens import Doc
from thinc.api import Model


class Listener(Tok2VecListener):
    """In training, it runs an encoder that is not being updated itself.

    `spacy debug model` leaves it to that, since it takes any listener of spaCy's own name for one
    of a component called ``tok2vec``.
    """

    name = "lbag_listener"
    run_upstream: Callable[[list[Doc]], Iterable[Doc]] | None = None
    encodes_words = False
    """Whether the upstream model is ours, which has a state for each word of a contraction."""

    def __call__(self, docs: Any, is_train: bool) -> tuple[Any, Callable]:
        if is_train and self._batch_id is None and self.run_upstream:
            list(self.run_upstream([doc for doc in docs if not doc.tensor.size]))
        return super().__call__(docs, is_train)


def require_states(model: Model, docs: Iterable[Doc], width: int | None) -> None:
    """Raise where spaCy's listener would quietly hand out zeros for a prediction."""
    if isinstance(model.get_ref("tok2vec"), Tok2VecListener) and any(
        len(doc) and not doc.tensor.size for doc in docs
    ):
        raise missing_states(width)


def missing_states(width: int | None) -> ValueError:
    return ValueError(
        f"a component did not get the {width}-wide states of its encoder. The encoder "
        "must be enabled and run before it, with no other encoder and no splitting of tokens in "
        "between. To use this component on its own, call nlp.replace_listeners first."
    )
