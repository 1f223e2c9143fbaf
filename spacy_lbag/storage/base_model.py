"""The Hugging Face model under an encoder's adapters: finding it, checking it and reading it.

An encoder with adapters stores only what it learned, and a description of its *base model*.
"""

import hashlib
import json
import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..progress import activity
from .container import Arrays
from .subwords import subword_weights

FOLDER_VARIABLE = "SPACY_LBAG_BASE_MODEL"
"""The environment variable that names a folder with the base model's weights."""
_WEIGHTS_FILE = "model.safetensors"
_CONFIG_KEYS = "model_type", "pad_token_id"
_DTYPES = {"F32": np.float32, "F16": np.float16}
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}


class BaseModel(NamedTuple):
    """The description by which a base model is found and recognised."""

    name: str
    """The name on the Hugging Face Hub, or a folder."""
    revision: str | None
    """The commit on the Hub."""
    sha256: str
    config: dict[str, Any]

    @classmethod
    def named(cls, name: str, config: dict[str, Any]) -> "BaseModel":
        """Describe the model that this name stands for today."""
        is_folder = Path(name).is_dir()
        path = Path(name).resolve() / _WEIGHTS_FILE if is_folder else _download(name, None)
        if not path.is_file():
            raise InputError(f"adapters need the model's weights in {_WEIGHTS_FILE}", name)
        return cls(
            str(path.parent) if is_folder else name,
            None if is_folder else path.parent.name,
            _checksum(path),
            {key: config[key] for key in _CONFIG_KEYS},
        )

    def weights(self, depth: int) -> Arrays:
        """Return the table and the lowest layers, under the names that a subword encoder uses."""
        arrays = _mapped_arrays(self.checked_file())
        return subword_weights(
            lambda name: np.asarray(arrays[name], np.float32), self.config, depth
        )

    def checked_file(self) -> Path:
        """Return the file of weights, after downloading it if need be and checking it.

        A named folder may be meant for another pipeline, so a copy at hand serves in its place.
        """
        if named := os.environ.get(FOLDER_VARIABLE):
            path = Path(named) if Path(named).is_file() else Path(named) / _WEIGHTS_FILE
        elif self.revision:
            path = _download(self.name, self.revision)
        else:
            path = Path(self.name) / _WEIGHTS_FILE
        if self._is_stored_in(path):
            return path
        if named and (copy := self._at_hand()) and self._is_stored_in(copy):
            return copy
        raise self._fault(path, is_named=bool(named))

    def _is_stored_in(self, path: Path) -> bool:
        return path.is_file() and _checksum(path) == self.sha256

    def _at_hand(self) -> Path | None:
        """Return where the weights were in training: in a folder, or in the Hub's cache."""
        if self.revision is None:
            return Path(self.name) / _WEIGHTS_FILE
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.name, _WEIGHTS_FILE, revision=self.revision)
        return Path(cached) if isinstance(cached, str) else None

    def _fault(self, path: Path, is_named: bool) -> InputError:
        cause = "there is no such file"
        if path.is_file():
            cause = (
                f"this file is damaged, or holds another model. The pipeline was trained on the "
                f"weights of {self.name}, whose SHA-256 checksum is {self.sha256}"
            )
        remedy = f"Set {FOLDER_VARIABLE} to a folder with the {_WEIGHTS_FILE} of {self.name}"
        if self.revision and is_named:
            remedy += f", from {_address(self.name, self.revision)}, or unset it to download that"
        elif self.revision:
            remedy = f"Delete {path.resolve()} and this link to it, to download it again"
        return InputError(f"{cause}. {remedy}", path)


def _address(name: str, revision: str | None) -> str:
    return f"https://huggingface.co/{name}/resolve/{revision or 'main'}/{_WEIGHTS_FILE}"


def _download(name: str, revision: str | None) -> Path:
    """Return the file in the Hub's cache. It is fetched only if it is not there."""
    from huggingface_hub import hf_hub_download

    try:
        with activity(f"Downloading {name}"):
            return Path(hf_hub_download(name, _WEIGHTS_FILE, revision=revision))
    except Exception as error:  # The library passes on the errors of its HTTP clients as they are.
        raise InputError(
            f"cannot download the weights of {name}. Connect to the internet once, or fetch "
            f"{_address(name, revision)} elsewhere, put it in a folder, and set "
            f"{FOLDER_VARIABLE} to that folder. The cause: {error}"
        ) from None


def _checksum(path: Path) -> str:
    status = path.stat()
    return _cached_checksum(path.resolve(), status.st_size, status.st_mtime_ns)


@cache
def _cached_checksum(path: Path, size: int, modified: int) -> str:
    with activity(f"Checking {path.name}"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _mapped_arrays(path: Path) -> Arrays:
    """Map a safetensors file into memory, so that only the rows that a text needs are read.

    The safetensors library would copy every array, and XLM-R's table alone has 770 MB.
    """
    content = np.memmap(path, np.uint8, "c")
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    entries = json.loads(content[8:start].tobytes())
    table = "embeddings.word_embeddings.weight"
    prefix = next(name for name in entries if name.endswith(table)).removesuffix(table)
    if (dtype := entries[prefix + table]["dtype"]) not in _DTYPES:
        raise InputError(f"adapters need weights in float32 or float16, not {dtype}", path)
    arrays = {}
    for name, entry in entries.items():
        if entry.get("dtype") in _DTYPES:
            module, _, part = name.removeprefix(prefix).rpartition(".")
            values = content[start:][slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]])
            arrays[f"{module}.{_OLD_NAMES.get(part, part)}"] = values.reshape(entry["shape"])
    return arrays
