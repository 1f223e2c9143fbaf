"""Any Hugging Face encoder, run by the `transformers` library over our syntactic words."""

import json
import logging
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..corpus.indexed import IndexedText
from ..errors import InputError
from ..progress import activity
from ..runtime.pieces import SubwordTokenizer, Symbols
from .base_encoder import BaseEncoder
from .noise import Noise
from .piece_batches import PieceBatch, PiecedText
from .randomness import generator

logger = logging.getLogger(__name__)

_LONGEST_WINDOW = 512


class HuggingFaceEncoder(BaseEncoder):
    """An encoder whose backbone is a `transformers` model.

    A word's state is a learned mix of the layers, at its first and its last piece. The table of
    pieces is never trained, because most of its rows do not occur in a treebank.
    """

    uses_shared_randomness = True

    def __init__(self, body: Any, tokenizer: Any, symbols: Symbols) -> None:
        super().__init__()
        self.body, self.tokenizer, self.symbols = body, tokenizer, symbols
        self.subword_tokenizer = SubwordTokenizer(tokenizer, symbols)
        self.width = body.config.hidden_size
        self.mix = nn.Parameter(torch.zeros(body.config.num_hidden_layers))
        self.freeze(False)

    @classmethod
    def download(cls, name: str) -> "HuggingFaceEncoder":
        """Load a model from the Hugging Face Hub, or from a folder."""
        transformers = _transformers()
        # The library would warn of the language-model head that we leave behind.
        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()
        try:
            # Each word is tokenized by itself, and must look as if a space came before it.
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, add_prefix_space=True)
            with activity(f"Fetching and loading {name}"):
                body, report = transformers.AutoModel.from_pretrained(
                    name, output_loading_info=True
                )
        except (OSError, ValueError, ImportError) as error:
            raise InputError(f"cannot load the model: {error}", f"hf:{name}") from None
        finally:
            transformers.logging.set_verbosity(verbosity)
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            message = "hf:%s lacks %d weights, such as %s, which start at random"
            logger.warning(message, name, len(missing), missing[0])
        if body.config.is_encoder_decoder or not hasattr(tokenizer, "backend_tokenizer"):
            raise InputError("this needs an encoder-only model with a fast tokenizer", f"hf:{name}")
        probe = tokenizer("a", return_special_tokens_mask=True)
        is_text = [not flag for flag in probe["special_tokens_mask"]]
        first, count = is_text.index(True), sum(is_text)
        opening, closing = probe["input_ids"][:first], probe["input_ids"][first + count :]
        # RoBERTa and its kin count two positions that no piece can have.
        positions = getattr(body.config, "max_position_embeddings", _LONGEST_WINDOW + 2) - 2
        max_length = min(_LONGEST_WINDOW, tokenizer.model_max_length, positions) - len(
            opening + closing
        )
        padding = tokenizer.pad_token_id or 0
        unknown = padding if tokenizer.unk_token_id is None else tokenizer.unk_token_id
        mask = unknown if tokenizer.mask_token_id is None else tokenizer.mask_token_id
        symbols = Symbols(opening, closing, padding, unknown, mask, max_length)
        if not _looks_ahead(body, [*opening, unknown]):
            raise InputError(
                "this needs an encoder, and this model sees no later word", f"hf:{name}"
            )
        return cls(body.float(), tokenizer.backend_tokenizer, symbols)

    def describe(self) -> dict[str, Any]:
        """Return all but the weights, so that a saved pipeline needs no download."""
        config = json.loads(self.body.config.to_json_string(use_diff=False))
        config.pop("_name_or_path", None)
        return {"config": config, "tokenizer": self.tokenizer.to_str(), "symbols": self.symbols}

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> "HuggingFaceEncoder":
        transformers = _transformers()
        from tokenizers import Tokenizer

        config = transformers.AutoConfig.for_model(**description["config"])
        body = transformers.AutoModel.from_config(config).float()
        tokenizer = Tokenizer.from_str(description["tokenizer"])
        return cls(body, tokenizer, Symbols(*description["symbols"]))

    def __reduce__(self) -> tuple:
        """Pickle the description and weights, as a model that has run holds unpicklable hooks."""
        return (
            type(self).from_description,
            (self.describe(),),
            (self.state_dict(), self.is_frozen, self.frozen_layers, self.training),
        )

    def __setstate__(self, state: tuple) -> None:
        weights, is_frozen, frozen_layers, is_training = state
        self.load_state_dict(weights, assign=True)
        self.freeze(is_frozen, frozen_layers)
        self.to(self.mix.device).train(is_training)

    def freeze(self, is_frozen: bool, layers: int = 0, frozen_table: bool = True) -> None:
        """Freeze the backbone, or only its lowest ``layers``. The mix of layers still learns."""
        if not frozen_table:
            raise InputError("frozen_table = false is for a subword encoder")
        self.is_frozen, self.frozen_layers = is_frozen, layers
        self.body.requires_grad_(not (is_frozen or layers))
        if layers and not is_frozen:
            stack = self._stack("frozen_layers")
            if not 0 < layers < len(stack):
                raise InputError(f"frozen_layers must lie between 0 and {len(stack) - 1}")
            stack[layers:].requires_grad_(True)
        self.body.get_input_embeddings().requires_grad_(False)

    def keep_layers(self, depth: int) -> None:
        """Drop all but the lowest layers."""
        if not 0 < depth <= len(self.mix):
            raise InputError(f"this model's depth must lie between 1 and {len(self.mix)}")
        del self._stack("depth")[depth:]
        self.body.config.num_hidden_layers = depth
        if kinds := getattr(self.body.config, "layer_types", None):
            self.body.config.layer_types = kinds[:depth]
        self.mix = nn.Parameter(self.mix.detach()[:depth].clone())

    def _stack(self, setting: str) -> nn.ModuleList:
        for module in self.body.modules():
            if isinstance(module, nn.ModuleList) and len(module) == len(self.mix):
                return module
        raise InputError(f"this model's layers share their weights; unset {setting}")

    def train(self, mode: bool = True) -> "HuggingFaceEncoder":
        super().train(mode)
        self.body.train(mode and not self.is_frozen)
        return self

    @property
    def backbone(self) -> nn.Module:
        return self.body

    def encode(self, text: IndexedText, tags: Sequence[str | None] | None = None) -> PiecedText:
        return PiecedText(text, self.subword_tokenizer.tokenize(text.forms), self.symbols)

    def forward(self, batch: PieceBatch) -> Tensor:
        layers = self.body(
            input_ids=batch.pieces, attention_mask=batch.is_piece.long(), output_hidden_states=True
        ).hidden_states[-len(self.mix) :]
        by_word = torch.stack([layer.flatten(0, 1)[batch.edges].mean(2) for layer in layers], -1)
        return functional.layer_norm(by_word @ self.mix.softmax(0), (self.width,))

    def noisy(self, batch: PieceBatch, noise: Noise) -> Tensor:
        """Return the states with some words masked. The other kinds of noise do not apply here."""
        count = batch.edges.shape[0] * batch.edges.shape[1]
        draws = torch.rand(count, device=batch.pieces.device, generator=generator())
        return self(batch.masked(draws < noise.mask_prob))


@torch.no_grad()
def _looks_ahead(body: Any, start: list[int]) -> bool:
    """Say whether a piece sees later ones. No setting marks every decoder, so the model is run."""
    one, other = (body.eval()(input_ids=torch.tensor([[*start, last]]))[0][0, 0] for last in (5, 6))
    return not torch.equal(one, other)


def _transformers() -> Any:
    try:
        import transformers
    except ImportError:
        raise InputError(
            "a Hugging Face encoder needs another package: pip install transformers"
        ) from None
    return transformers
