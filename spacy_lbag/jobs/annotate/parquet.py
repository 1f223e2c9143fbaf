"""Annotation as a Parquet table, with a row for each word."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

from ...corpus.raw_text import Text
from ...corpus.sentence import Sentence
from ...corpus.spelling import composed
from ...doc.extensions import TOKEN_KINDS
from ...text.hyphenation import has_break, span_of
from ..prediction import Hypothesis
from .options import COLUMNS, AnnotationOptions

Row = dict[str, Any]
Span = tuple[int, int] | tuple[None, None]

_ROWS_IN_A_GROUP = 50_000
_ROWS_IN_A_BATCH = 5_000


def token_spans(text: Text, sentences: Iterable[Sentence]) -> Iterator[list[Span]]:
    """Yield the offsets of each sentence's tokens in the text as its file has it.

    The tokens are in NFC. Where the text is not, offsets are matched by way of NFD, in which both
    spellings have the same length.
    """
    content, position = composed(text.content), 0
    is_respelt, is_broken = content != text.content, has_break(content)
    if is_respelt:
        composed_ends, given_ends = _decomposed_ends(content), _decomposed_ends(text.content)
    for sentence in sentences:
        spans: list[Span] = []
        for token in sentence.tokens():
            start = content.find(token.form, position)
            end = start + len(token.form)
            if is_broken and not 0 <= start - position <= 1:
                start, end = span_of(token.form, content, position) or (-1, -1)
            if start < 0:
                spans.append((None, None))  # Another pipeline's tokenizer may rewrite a word.
                continue
            position = end
            if is_respelt:
                start = bisect_right(given_ends, composed_ends[start]) - 1
                end = bisect_left(given_ends, composed_ends[end])
            spans.append((text.start + start, text.start + end))
        yield spans


def _decomposed_ends(text: str) -> list[int]:
    return [0, *accumulate(len(unicodedata.normalize("NFD", character)) for character in text)]


def word_rows(
    hypotheses: Sequence[Hypothesis],
    spans: Sequence[Span],
    text: Text,
    given: Sentence | None = None,
) -> Iterator[Row]:
    """Yield a sentence's words once for each hypothesis. ``given`` fills what was not predicted."""
    for rank, (sentence, probabilities) in enumerate(hypotheses, 1):
        for token, (start, end) in zip(sentence.tokens(), spans, strict=True):
            for index in range(token.start, token.end):
                word = sentence.words[index]
                row: Row = {
                    "doc_number": text.doc_number,
                    "doc_id": text.doc_id,
                    "word": index + 1,
                    "form": word.form,
                    "token": token.form,
                    "start_char": start,
                    "end_char": end,
                    "lang": sentence.language or None,
                    "tree_rank": rank,
                    "tree_prob": probabilities[0].get("tree"),
                }
                for name, column in COLUMNS.items():
                    cell = word.get(column.attribute)
                    if cell is None and given:
                        cell = given.words[index].get(column.attribute)
                    row[name] = None if cell == "" else cell
                row["entity"] = (row["ner"] or "")[2:] or None
                for kind in TOKEN_KINDS:
                    if kind in probabilities[index]:
                        row[f"{kind}_prob"] = probabilities[index][kind]
                yield row


def write_parquet(path: Path, rows: Iterable[Row], options: AnnotationOptions) -> None:
    """Write the rows a group at a time. Their schema depends on the options alone."""
    import pyarrow
    import pyarrow.parquet

    names = ["file", "doc_number", "doc_id", "sentence", "word", "form", "token"]
    names += ["start_char", "end_char", "lang", *COLUMNS, "entity"]
    if options.nbest:
        names.append("tree_rank")
    if options.nbest or options.confidence:
        names.append("tree_prob")
    if options.confidence:
        names += (f"{kind}_prob" for kind in TOKEN_KINDS)
    schema = pyarrow.schema([(name, _type_of(name)) for name in names])
    remaining = iter(rows)
    batches = (
        pyarrow.RecordBatch.from_pylist(batch, schema)
        for batch in iter(lambda: list(islice(remaining, _ROWS_IN_A_BATCH)), [])
    )
    with (
        path.open("wb") as file,
        pyarrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer,
    ):
        while group := list(islice(batches, _ROWS_IN_A_GROUP // _ROWS_IN_A_BATCH)):
            writer.write_table(pyarrow.Table.from_batches(group))


def _type_of(column: str) -> str:
    integers = "doc_number", "sentence", "word", "start_char", "end_char", "head", "tree_rank"
    return "int64" if column in integers else "float64" if column.endswith("_prob") else "string"
