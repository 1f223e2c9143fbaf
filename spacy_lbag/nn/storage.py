"""PyTorch's weights in our stored format."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..errors import InputError
from ..formats import container
from ..formats.container import SCALES, Arrays
from .base_encoder import BaseEncoder
from .encoder import Encoder, EncoderSizes
from .hugging_face import HuggingFaceEncoder
from .rounding import as_bytes

ENCODER_FILE = "encoder.safetensors"
_LEXICON = ("words", "characters", "tags")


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


def encoder_to_bytes(encoder: BaseEncoder) -> bytes:
    if isinstance(encoder, HuggingFaceEncoder):
        return pack("encoder", {"hugging_face": encoder.describe()}, encoder.state_dict())
    assert isinstance(encoder, Encoder)
    description = {"sizes": asdict(encoder.sizes)}
    description |= {name: getattr(encoder.lexicon, name) for name in _LEXICON}
    return pack("encoder", description, encoder.state_dict())


def encoder_from_bytes(content: bytes) -> BaseEncoder:
    description, tensors = unpack("encoder", content)
    encoder: BaseEncoder
    try:
        if "hugging_face" in description:
            encoder = HuggingFaceEncoder.from_description(description["hugging_face"])
        else:
            sizes = EncoderSizes(**description["sizes"])
            stored = {name: description[name] for name in _LEXICON if name in description}
            encoder = Encoder(sizes, replace(sizes.lexicon({}), **stored))
        encoder.load_state_dict(tensors)
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"the encoder's weights do not fit its description: {error}") from None
    return encoder


def is_from_hugging_face(source: Path | str | None) -> bool:
    """Tell without loading any weights. A bad file is left for :func:`load_encoder` to name."""
    if source is None or hugging_face_name(source):
        return source is not None
    try:
        return "hugging_face" in container.read_description("encoder", _encoder_file(Path(source)))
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
