"""Saving and loading PyTorch modules.

The file has three levels, from the top down: whole encoders, tensors in a container, and 8-bit
matrices. Storing never loses precision: a matrix is stored in 8 bits only if :func:`round_matrices`
has already rounded it to values that fit.
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import InputError
from ..runtime.lexicon import STORED_FIELDS, EncoderSizes
from ..storage import container
from ..storage.container import SCALES, Arrays, Description
from ..storage.subwords import (
    AFFIXES,
    TOKENIZER,
    affix_array,
    affixes_in,
    from_hugging_face,
    is_convertible,
    tokenizer_array,
    tokenizer_of,
)
from .base_encoder import BaseEncoder
from .hugging_face import HuggingFaceEncoder
from .subwords import SubwordEncoder
from .word_encoder import Encoder

ENCODER_FILE = "encoder.safetensors"

_LARGEST_BYTE = 127
_LEAST_WEIGHTS = 4096  # Smaller matrices stay in float32.
_LEAST_SCALE = 2.0**-100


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


def hugging_face_name(source: Path | str | None) -> str | None:
    """Return the ``NAME`` in ``hf:NAME``, or None for any other source."""
    text = "" if source is None else Path(source).as_posix()
    return text.removeprefix("hf:") if text.startswith("hf:") else None


def is_from_hugging_face(source: Path | str | None) -> bool:
    """Say whether an encoder has a Hugging Face backbone, without loading any weights.

    A bad file gives False, and is left for :func:`load_encoder` to report.
    """
    if source is None or hugging_face_name(source):
        return source is not None
    try:
        return "sizes" not in container.read_description("encoder", _encoder_file(Path(source)))
    except (OSError, InputError):
        return False


def _encoder_file(path: Path) -> Path:
    inside = [path / name for name in (ENCODER_FILE, "model-last.bin", "encoder/model")]
    return next((file for file in inside if file.exists()), inside[0]) if path.is_dir() else path


def encoder_to_bytes(encoder: BaseEncoder) -> bytes:
    return container.pack("encoder", *export_encoder(encoder))


def encoder_from_bytes(content: bytes) -> BaseEncoder:
    return import_encoder(*container.unpack("encoder", content))


def export_encoder(encoder: BaseEncoder) -> tuple[Description, Arrays]:
    """Return what is stored of an encoder, which is also what the runtime reads."""
    arrays = arrays_of(encoder.state_dict())
    if isinstance(encoder, HuggingFaceEncoder):
        return {"hugging_face": encoder.describe()}, arrays
    if isinstance(encoder, SubwordEncoder):
        arrays[TOKENIZER] = tokenizer_array(encoder.subword_tokenizer.tokenizer.to_str())
        if encoder.affixes.rows:
            arrays[AFFIXES] = affix_array(encoder.affixes.rows)
        return {"subwords": encoder.describe()}, arrays
    assert isinstance(encoder, Encoder)
    lexicon = {name: getattr(encoder.lexicon, name) for name in STORED_FIELDS}
    return {"sizes": asdict(encoder.sizes), **lexicon}, arrays


def import_encoder(description: Description, arrays: Arrays) -> BaseEncoder:
    """Build an encoder from what :func:`export_encoder` returned."""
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


def as_subword_encoder(encoder: BaseEncoder) -> BaseEncoder:
    """Convert a BERT-like Hugging Face model to a subword encoder. Any other encoder stays."""
    if not isinstance(encoder, HuggingFaceEncoder) or not is_convertible(
        encoder.body.config.to_dict()
    ):
        return encoder
    description, arrays = export_encoder(encoder)
    result = import_encoder(*from_hugging_face(description["hugging_face"], arrays))
    assert isinstance(result, SubwordEncoder)
    result.skip_bare_word_starts()
    return result


def pack(kind: str, description: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> bytes:
    """Return tensors and a description of plain data as a container's bytes."""
    return container.pack(kind, description, arrays_of(tensors))


def unpack(kind: str, content: bytes) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Return the description and the tensors that :func:`pack` stored."""
    description, arrays = container.unpack(kind, content)
    return description, tensors_of(arrays)


def arrays_of(tensors: Mapping[str, Tensor]) -> Arrays:
    """Return tensors as arrays. A matrix that 8-bit integers hold exactly becomes two arrays.

    The integers keep the matrix's name, and their scales get the suffix ``SCALES``.
    """
    stored = {name: tensor.detach().cpu() for name, tensor in tensors.items()}
    for name in tensors:
        if rounded := as_bytes(stored[name]):
            stored[name], stored[name + SCALES] = rounded
    return {name: tensor.numpy() for name, tensor in stored.items()}


def tensors_of(arrays: Arrays) -> dict[str, Tensor]:
    """Return the tensors that :func:`arrays_of` was given, with 8-bit matrices as floats again."""
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    for name in [name for name in tensors if name + SCALES in tensors]:
        tensors[name] = tensors[name].float().mul_(tensors.pop(name + SCALES))
    return tensors


@torch.no_grad()
def round_matrices(module: nn.Module) -> None:
    """Move the weights of all large matrices to values that :func:`as_bytes` holds exactly."""
    for matrix in filter(_is_large_matrix, module.parameters()):
        # A scale of few digits survives being multiplied by 127 and divided again.
        scales = _scales(matrix).clamp(min=_LEAST_SCALE).bfloat16().float()
        steps = (matrix / scales).round().clamp(-_LARGEST_BYTE, _LARGEST_BYTE)
        matrix.copy_(steps * scales)


def as_bytes(matrix: Tensor) -> tuple[Tensor, Tensor] | None:
    """Return int8 weights and ``(rows, 1)`` scales whose product is the matrix, if any is."""
    if not _is_large_matrix(matrix):
        return None
    for rows in matrix[:2], matrix:  # Most matrices fail on their first rows.
        scales = _scales(rows)
        steps = (rows / scales.clamp(min=_LEAST_SCALE)).round().to(torch.int8)
        if not torch.equal(steps * scales, rows):
            return None
    return steps, scales


def _is_large_matrix(tensor: Tensor) -> bool:
    return tensor.dim() == 2 and tensor.dtype == torch.float32 and tensor.numel() >= _LEAST_WEIGHTS


def _scales(matrix: Tensor) -> Tensor:
    return matrix.abs().amax(1, keepdim=True) / _LARGEST_BYTE
