"""The stored form of weights: safetensors, with a versioned description in its header."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from ..errors import InputError
from .base_encoder import BaseEncoder
from .encoder import Encoder, EncoderSizes
from .hugging_face import HuggingFaceEncoder
from .rounding import as_bytes

FORMAT_VERSION = 1
ENCODER_FILE = "encoder.safetensors"
_KEY = "spacy_lbag"
_SCALES = ":scales"
_LEXICON = ("words", "characters", "tags")


def pack(kind: str, description: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> bytes:
    """Return tensors and a description of plain data as safetensors bytes."""
    header = json.dumps({"kind": kind, "version": FORMAT_VERSION, **description})
    # Copies, since cuDNN keeps an LSTM's weights in one buffer and safetensors refuses that.
    copies = {
        name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()
    }
    for name in tensors:
        if rounded := as_bytes(copies[name]):
            copies[name], copies[name + _SCALES] = rounded
    return safetensors.torch.save(copies, {_KEY: header})


def unpack(kind: str, content: bytes) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Undo :func:`pack`, after checking the kind and the version."""
    try:
        tensors = safetensors.torch.load(content)
        # The library offers the header of a file, but not that of bytes.
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        description = json.loads(header["__metadata__"][_KEY])
        stored_kind, version = description.pop("kind"), description.pop("version")
    except (SafetensorError, ValueError, KeyError):
        raise InputError(f"this is no spacy-lbag {kind}, or it is damaged or cut off") from None
    if stored_kind != kind:
        raise InputError(f"this is a spacy-lbag {stored_kind}, where the {kind} was expected")
    if version > FORMAT_VERSION:
        raise InputError(
            f"this {kind} has format version {version}, and the installed spacy-lbag "
            f"reads up to version {FORMAT_VERSION}; upgrade spacy-lbag"
        )
    for name in [name for name in tensors if name + _SCALES in tensors]:
        tensors[name] = tensors[name].float().mul_(tensors.pop(name + _SCALES))
    return description, tensors


def pack_compressed(
    kind: str, description: Mapping[str, Any], tensors: Mapping[str, Tensor]
) -> bytes:
    """For word lists and hashed tables, which shrink severalfold."""
    return zlib.compress(pack(kind, description, tensors))


def unpack_compressed(kind: str, content: bytes) -> tuple[dict[str, Any], dict[str, Tensor]]:
    try:
        content = zlib.decompress(content)
    except zlib.error:
        content = b""  # `unpack` names the fault.
    return unpack(kind, content)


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
        with safe_open(_encoder_file(Path(source)), "pt") as file:
            return "hugging_face" in json.loads(file.metadata()[_KEY])
    except (OSError, SafetensorError, ValueError, KeyError, TypeError):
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
