"""Initialising an encoder layer, with a pre-trained module or with a new one for some text."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from spacy.tokens import Doc
from thinc.api import Model

from ...corpus.indexed import IndexedText, by_spelling
from ...doc.annotations import read_morphology
from ...doc.layout import WordLayout
from ...doc.packages import load_vectors, pipeline_folder
from ...errors import InputError
from ...nn.base_encoder import BaseEncoder
from ...nn.hugging_face import HuggingFaceEncoder
from ...nn.narrowing import narrow
from ...nn.storage import as_subword_encoder, hugging_face_name, load_encoder
from ...nn.subwords import SubwordEncoder
from ...nn.word_encoder import Encoder
from ...nn.word_vectors import encoder_from_vectors
from ...runtime.lexicon import EncoderSizes
from ...storage.base_model import BaseModel
from .shim import encoder_shim

_FITTED_SIZES = "lexicon_size", "word_width", "hidden_width"
_SUBWORD_SETTINGS = "piece_depth", "affixes", "adapter_rank", "fold_case"
_NO_BASE_MODEL = "adapter_rank needs a Hugging Face model to adapt; start from --encoder hf:NAME"
_SENTENCES_FOR_A_SAMPLE = 50_000
_MORE_AFFIXES = 5000  # for the words of a new language or domain


def sizes_of(model: Model) -> EncoderSizes:
    """Return the sizes that the config asks of a new encoder."""
    return EncoderSizes(**model.attrs["sizes"])


def set_encoder(model: Model, encoder: BaseEncoder) -> None:
    """Put a module into the layer, frozen as the config says."""
    encoder_shim(model).module = encoder_shim(model).frozen(encoder)
    model.set_dim("nO", encoder.width, force=True)


def load_pretrained(model: Model, path: Path | str) -> None:
    """Load an encoder into the layer, unless it contradicts a size that the config states."""
    encoder = original = load_encoder(pipeline_folder(path) or path)
    if model.attrs["subwords"]:
        encoder = as_subword_encoder(encoder)
    for name, stated in model.attrs["stated_sizes"].items():
        if isinstance(encoder, HuggingFaceEncoder | SubwordEncoder) and name == "depth":
            encoder.keep_layers(stated)
        elif isinstance(encoder, SubwordEncoder) and name in _FITTED_SIZES:
            if name != "lexicon_size" and stated > (most := getattr(encoder.sizes, name)):
                raise InputError(f"{name} may be at most {most}", path)
        elif not isinstance(encoder, Encoder):
            raise InputError(f"a Hugging Face model has its own sizes; leave {name} unset", path)
        elif (actual := getattr(encoder.sizes, name)) != stated:
            raise InputError(
                f"the encoder has {name} = {actual}, but the config says {stated}; "
                f"leave size and {name} unset to follow the encoder",
                path,
            )
    if isinstance(encoder, SubwordEncoder):
        if model.attrs["piece_depth"]:
            encoder.pool_after(model.attrs["piece_depth"])
        if model.attrs["fold_case"]:
            encoder.sizes = replace(encoder.sizes, fold_case=True)
        _add_adapters(model, encoder, original, path)
    elif stated := [name for name in _SUBWORD_SETTINGS if model.attrs[name]]:
        cause = f"{stated[0]} is for a subword encoder: BERT, RoBERTa, XLM-R or CamemBERT"
        raise InputError(cause, path)
    set_encoder(model, encoder)


def _add_adapters(
    model: Model, encoder: SubwordEncoder, original: BaseEncoder, path: Path | str
) -> None:
    """Add the adapters that the config asks for. An encoder that has some keeps them."""
    rank, name = model.attrs["adapter_rank"], hugging_face_name(path)
    if rank is not None and rank != encoder.sizes.adapter_rank:
        if not (name and isinstance(original, HuggingFaceEncoder)):
            raise InputError(_NO_BASE_MODEL, path)
        if rank <= 0:
            raise InputError("adapter_rank must be positive", path)
        _, frozen_layers, _ = encoder_shim(model).freezing
        base_model = BaseModel.named(name, original.body.config.to_dict())
        encoder.add_adapters(base_model, rank, frozen_layers)
    if encoder.base_model and (fitted := model.attrs["stated_sizes"].keys() & _FITTED_SIZES):
        raise InputError(f"adapters leave the model as it is, so {min(fitted)} cannot be set", path)


def is_fitted_to_text(model: Model) -> bool:
    """Say whether the config shrinks a pre-trained encoder, or adds affixes, to suit a text."""
    return bool(model.attrs["stated_sizes"].keys() & _FITTED_SIZES or model.attrs["affixes"])


def fit_table(model: Model, counts: Mapping[str, int], sample: IndexedText | None = None) -> None:
    """Fit a pre-trained encoder to the config's sizes, and to a text's word counts and sample."""
    encoder, stated = encoder_shim(model).module, model.attrs["stated_sizes"]
    if isinstance(encoder, Encoder):
        encoder.add_characters(counts)
    elif isinstance(encoder, SubwordEncoder):
        size, rank, units = (
            stated.get(name, getattr(encoder.sizes, name)) for name in _FITTED_SIZES
        )
        if size < encoder.sizes.lexicon_size:
            encoder.prune(size, counts)
        if rank < encoder.sizes.word_width:
            encoder.factor(rank, counts)
        if sample is not None and units < encoder.sizes.hidden_width:
            narrow(encoder, units, sample)
        if model.attrs["affixes"]:
            encoder.add_affixes(model.attrs["affixes"], counts)
        elif known := len(encoder.affixes.rows):
            encoder.add_affixes(known + _MORE_AFFIXES, counts)
    encoder_shim(model).sync_weights()


def start_encoder(
    model: Model, counts: Counter[str], tags: Sequence[str] = (), vectors: Path | str | None = None
) -> Encoder:
    """Give the layer a new encoder for a text with these forms, from static vectors if any."""
    if model.attrs["adapter_rank"]:
        raise InputError(_NO_BASE_MODEL)
    sizes = sizes_of(model)
    if vectors is None:
        encoder = Encoder(sizes, sizes.lexicon(counts, tags))
    else:
        encoder = encoder_from_vectors(sizes, counts, tags, load_vectors(vectors))
        width = encoder.sizes.word_width
        if (stated := model.attrs["stated_sizes"].get("word_width", width)) != width:
            raise InputError(f"the vectors have width {width}, but word_width is {stated}", vectors)
    set_encoder(model, encoder)
    return encoder


def start_from_docs(
    model: Model,
    docs: Iterable[Doc],
    vectors: Path | str | None = None,
    pretrained: Path | None = None,
) -> None:
    """Initialise the layer for the words of some Docs, from a ``pretrained`` encoder if any."""
    if pretrained is not None:
        load_pretrained(model, pretrained)
        if not (is_fitted_to_text(model) or _grows_with_text(encoder_shim(model).module)):
            return
    sample_size = _SENTENCES_FOR_A_SAMPLE if pretrained and is_fitted_to_text(model) else 0
    counts: Counter[str] = Counter()
    tags: set[str | None] = set()
    sample: list[list[str]] = []
    for layout in map(WordLayout, docs):
        counts.update(layout.forms())
        if len(sample) < sample_size:
            sample += layout.sentences()
        if sizes_of(model).tag_width:
            tags.update(read_morphology(layout, ["upos"])["upos"])
    counts = by_spelling(counts)
    if pretrained is None:
        start_encoder(model, counts, sorted(filter(None, tags)), vectors)
    elif counts or is_fitted_to_text(model):
        fit_table(model, counts, IndexedText.from_sentences(sample) if sample_size else None)


def _grows_with_text(encoder: BaseEncoder) -> bool:
    if isinstance(encoder, SubwordEncoder):
        return bool(encoder.affixes.rows)
    return isinstance(encoder, Encoder)
