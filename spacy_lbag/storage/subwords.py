"""The stored form of a subword encoder, and how a Hugging Face model's turns into it."""

import json
import zlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .container import SCALES, Arrays, Description

TOKENIZER = "tokenizer"
"""The array that holds the tokenizer's JSON, compressed."""
AFFIXES = "affixes"
"""The array that holds the JSON of any list of affixes, compressed."""

# Each kind of model, and whether its positions start after the padding's id.
_MODELS = {"bert": False, "roberta": True, "xlm-roberta": True, "camembert": True}
_LAYER_PARTS = {
    "mixing": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "hidden": "intermediate.dense",
    "output": "output.dense",
    "output_norm": "output.LayerNorm",
}


def tokenizer_array(text: str) -> np.ndarray:
    """Compress a tokenizer's JSON into an array of bytes."""
    return np.frombuffer(zlib.compress(text.encode()), np.uint8)


def tokenizer_of(arrays: Arrays) -> Any:
    """Return the Hugging Face tokenizer that is stored among these arrays."""
    from tokenizers import Tokenizer

    return Tokenizer.from_str(tokenizer_text(arrays))


def tokenizer_text(arrays: Arrays) -> str:
    return zlib.decompress(arrays[TOKENIZER].data).decode()


def affix_array(names: Iterable[str]) -> np.ndarray:
    return tokenizer_array(json.dumps([*names]))


def affixes_in(arrays: Arrays) -> list[str]:
    return json.loads(zlib.decompress(arrays[AFFIXES].data)) if AFFIXES in arrays else []


def is_convertible(config: dict[str, Any]) -> bool:
    """Say whether a Hugging Face model has the layers of BERT."""
    return (
        config.get("model_type") in _MODELS
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type") in (None, "absolute")
        and not config.get("is_decoder")
    )


def from_hugging_face(stored: Description, arrays: Arrays) -> tuple[Description, Arrays]:
    """Return the subword encoder that gives the same states as a convertible model."""
    config = stored["config"]

    def array(name: str) -> np.ndarray:
        scales = arrays.get(f"body.{name}{SCALES}")
        return arrays[f"body.{name}"] if scales is None else arrays[f"body.{name}"] * scales

    result = {
        TOKENIZER: tokenizer_array(stored["tokenizer"]),
        "mix": arrays["mix"],
        "word_start": np.zeros(config["hidden_size"], np.float32),
        **subword_weights(array, config, len(arrays["mix"])),
    }
    sizes = {
        "width": config["hidden_size"],
        "depth": len(arrays["mix"]),
        "heads": config["num_attention_heads"],
        "hidden_width": config["intermediate_size"],
        "lexicon_size": len(result["table"]),
        "word_width": config["hidden_size"],
        "positions": len(result["body.positions"]),
        "epsilon": config["layer_norm_eps"],
    }
    return {"subwords": {"sizes": sizes, "symbols": stored["symbols"], "skipped": []}}, result


def subword_weights(
    array: Callable[[str], np.ndarray], config: dict[str, Any], depth: int
) -> Arrays:
    """Return a model's table and lowest layers under our names. ``array`` reads one of theirs."""
    first = config["pad_token_id"] + 1 if _MODELS[config["model_type"]] else 0
    positions = array("embeddings.position_embeddings.weight")[first:]
    result = {
        "table": array("embeddings.word_embeddings.weight"),
        "body.positions": positions + array("embeddings.token_type_embeddings.weight")[0],
    }
    for kind in "weight", "bias":
        result[f"body.norm.{kind}"] = array(f"embeddings.LayerNorm.{kind}")
        for number in range(depth):
            ours, theirs = f"body.layers.{number}", f"encoder.layer.{number}"
            roles = (f"{theirs}.attention.self.{role}.{kind}" for role in ("query", "key", "value"))
            result[f"{ours}.input.{kind}"] = np.concatenate([*map(array, roles)])
            for name, source in _LAYER_PARTS.items():
                result[f"{ours}.{name}.{kind}"] = array(f"{theirs}.{source}.{kind}")
    return result
