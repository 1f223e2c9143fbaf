"""PyTorch's weights in our stored format."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..errors import InputError
from ..formats import container
from ..formats.arrays import SCALES, Arrays, Description
from ..formats.subwords import (
    AFFIXES,
    TOKENIZER,
    affix_array,
    affixes_in,
    from_hugging_face,
    is_convertible,
    tokenizer_array,
    tokenizer_of,
)
from ..runtime.lexicon import STORED_FIELDS
from ..runtime.sizes import EncoderSizes
from .base_encoder import BaseEncoder
from .encoder import Encoder
from .hugging_face import HuggingFaceEncoder
from .rounding import as_bytes
from .subwords import SubwordEncoder

ENCODER_FILE = "encoder.safetensors"


def pack(kind: str, description: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> bytes:
    """Return tensors and a description of plain data as a container's bytes."""
    return container.pack(kind, description, arrays_of(tensors))


def unpack(kind: str, content: bytes) -> tuple[dict[str, Any], dict[str, Tensor]]:
    description, arrays = container.unpack(kind, content)
    return description, tensors_of(arrays)


def arrays_of(tensors: Mapping[str, Tensor]) -> Arrays:
    """A matrix that 8-bit integers hold exactly becomes those, and their scales."""
    own = {name: tensor.detach().cpu() for name, tensor in tensors.items()}
    for name in tensors:
        if rounded := as_bytes(own[name]):
            own[name], own[name + SCALES] = rounded
    return {name: tensor.numpy() for name, tensor in own.items()}


def tensors_of(arrays: Arrays) -> dict[str, Tensor]:
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    for name in [name for name in tensors if name + SCALES in tensors]:
        tensors[name] = tensors[name].float().mul_(tensors.pop(name + SCALES))
    return tensors


def hugging_face_name(source: Path | str | None) -> str | None:
    text = "" if source is None else Path(source).as_posix()
    return text.removeprefix("hf:") if text.startswith("hf:") else None


def export_encoder(encoder: BaseEncoder) -> tuple[Description, Arrays]:
    """Return what is stored of an encoder, which is also what the runtime reads."""
    arrays = arrays_of(encoder.state_dict())
    if isinstance(encoder, HuggingFaceEncoder):
        return {"hugging_face": encoder.describe()}, arrays
    if isinstance(encoder, SubwordEncoder):
        arrays[TOKENIZER] = tokenizer_array(encoder.cutter.tokenizer.to_str())
        if encoder.affixes.rows:
            arrays[AFFIXES] = affix_array(encoder.affixes.rows)
        return {"subwords": encoder.describe()}, arrays
    assert isinstance(encoder, Encoder)
    lexicon = {name: getattr(encoder.lexicon, name) for name in STORED_FIELDS}
    return {"sizes": asdict(encoder.sizes), **lexicon}, arrays


def import_encoder(description: Description, arrays: Arrays) -> BaseEncoder:
    encoder: BaseEncoder
    try:
        if "hugging_face" in description:
            encoder = HuggingFaceEncoder.from_description(description["hugging_face"])
        elif "subwords" in description:
            encoder = SubwordEncoder.from_description(
                description["subwords"], tokenizer_of(arrays), affixes_in(arrays)
            )
        else:
            sizes = EncoderSizes(**description["sizes"])
            stored = {name: description[name] for name in STORED_FIELDS if name in description}
            encoder = Encoder(sizes, replace(sizes.lexicon({}), **stored))
        weights = {name: arrays[name] for name in arrays if name not in (TOKENIZER, AFFIXES)}
        encoder.load_state_dict(tensors_of(weights))
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"the encoder's weights do not fit its description: {error}") from None
    return encoder


def encoder_to_bytes(encoder: BaseEncoder) -> bytes:
    return container.pack("encoder", *export_encoder(encoder))


def encoder_from_bytes(content: bytes) -> BaseEncoder:
    return import_encoder(*container.unpack("encoder", content))


def as_subword_encoder(encoder: BaseEncoder) -> BaseEncoder:
    """Take over a Hugging Face model that has the layers of BERT. Any other encoder stays."""
    if not isinstance(encoder, HuggingFaceEncoder) or not is_convertible(
        encoder.body.config.to_dict()
    ):
        return encoder
    description, arrays = export_encoder(encoder)
    result = import_encoder(*from_hugging_face(description["hugging_face"], arrays))
    assert isinstance(result, SubwordEncoder)
    result.skip_bare_word_starts()
    return result


def is_from_hugging_face(source: Path | str | None) -> bool:
    """Tell without loading any weights. A bad file is left for :func:`load_encoder` to name."""
    if source is None or hugging_face_name(source):
        return source is not None
    try:
        return "sizes" not in container.read_description("encoder", _encoder_file(Path(source)))
    except (OSError, InputError):
        return False


def _encoder_file(path: Path) -> Path:
    inside = [path / name for name in (ENCODER_FILE, "model-last.bin", "encoder/model")]
    return next((file for file in inside if file.exists()), inside[0]) if path.is_dir() else path


def load_encoder(source: Path | str) -> BaseEncoder:
    """Load an encoder file, the one in a folder that we wrote, or the model of ``hf:NAME``."""
    if name := hugging_face_name(source):
        return HuggingFaceEncoder.download(name)
    path = _encoder_file(Path(source))
    try:
        return encoder_from_bytes(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the encoder: {error.strerror}", path) from None
    except InputError as error:
        raise InputError(error.cause, path) from None
