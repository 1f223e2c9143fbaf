"""A subword tokenizer with fewer pieces, that can still spell whatever it could."""

import json
from collections.abc import Iterable

import numpy as np

from ..errors import InputError


def pruned_tokenizer(
    text: str, counts: np.ndarray, size: int, needed: Iterable[int]
) -> tuple[str, list[int]]:
    """Return a tokenizer's JSON with at most ``size`` pieces, and the old id of each.

    After the ``needed`` ids and all single characters come the pieces by their ``(pieces,)``
    counts, and those of equal counts by the tokenizer's own order.
    """
    stored = json.loads(text)
    model = stored["model"]
    is_unigram = model["type"] == "Unigram"
    ids = {each[0]: at for at, each in enumerate(model["vocab"])} if is_unigram else model["vocab"]
    ids |= {each["content"]: each["id"] for each in stored["added_tokens"]}
    pieces, inner = {at: piece for piece, at in ids.items()}, model.get("continuing_subword_prefix")
    merges = [
        each.split(" ") if isinstance(each, str) else each for each in model.get("merges", ())
    ]
    parts = {left + right.removeprefix(inner or ""): (left, right) for left, right in merges[::-1]}

    def with_parts(piece: str) -> set[int]:
        return {ids[piece]}.union(*map(with_parts, parts.get(piece, ())))

    kept = {*needed, *(each["id"] for each in stored["added_tokens"])}
    kept |= {at for piece, at in ids.items() if len(piece.removeprefix(inner or "")) <= 1}
    if len(kept) > size:
        raise InputError(f"lexicon_size must be at least {len(kept):,}, for the single characters")
    scores = {at: each[1] for at, each in enumerate(model["vocab"])} if is_unigram else {}
    for at in sorted(pieces, key=lambda at: (-counts[at], -scores.get(at, 0), at)):
        if len(kept) + len(new := with_parts(pieces[at]) - kept) <= size:
            kept |= new
    rows = {old: row for row, old in enumerate(sorted(kept))}
    if is_unigram:
        model["vocab"] = [[pieces[old], scores.get(old, 0.0)] for old in rows]
        model["unk_id"] = rows.get(model["unk_id"])
    else:
        model["vocab"] = {pieces[old]: row for old, row in rows.items()}
    if merges:
        whole = ((left, right, left + right.removeprefix(inner or "")) for left, right in merges)
        model["merges"] = [each[:2] for each in whole if all(ids[part] in rows for part in each)]
    for each in stored["added_tokens"]:
        each["id"] = rows[each["id"]]
    stored["post_processor"] = None  # It names old ids, and we add the symbols ourselves.
    return json.dumps(stored, ensure_ascii=False), list(rows)
