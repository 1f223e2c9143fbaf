"""The sizes of our own encoder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

from ..errors import InputError
from .lexicon import Lexicon

CONTEXTS = ("transformer", "bilstm", "cnn", "none")


@dataclass(frozen=True)
class EncoderSizes:
    """The defaults are the ``small`` encoder."""

    width: int = 128
    depth: int = 4
    heads: int = 4
    hidden_width: int = 384
    max_distance: int = 12
    lexicon_size: int = 30_000
    lowercase: bool = True
    word_width: int = 96
    character_width: int = 24
    character_filters: int = 192
    spelling_length: int = 16
    context: str = "transformer"
    lexical: bool = True
    tag_width: int = 0
    least_count: int = 2
    fold_digits: bool = True

    def __post_init__(self) -> None:
        for field in fields(self):
            least = {"tag_width": 0, "spelling_length": 6}.get(field.name, 1)
            if field.type is int and getattr(self, field.name) < least:
                raise InputError(f"the encoder's {field.name} must be at least {least}")
        if self.context not in CONTEXTS:
            raise InputError(
                f"the encoder's context must be one of {CONTEXTS}, not {self.context!r}"
            )
        if not self.lexical and not self.tag_width:
            raise InputError(
                "an encoder that is not lexical reads tags alone, so it needs a tag_width"
            )
        if self.context == "transformer" and self.width % self.heads:
            raise InputError(
                f"the encoder's width ({self.width}) must be a multiple of heads ({self.heads})"
            )

    def lexicon(self, forms: Mapping[str, int], tags: Sequence[str] = ()) -> Lexicon:
        """Return the lexicon for a text with these counts of its forms."""
        empty = Lexicon([], "", list(tags), self.lowercase, self.fold_digits, self.spelling_length)
        return empty.counted(forms, self.lexicon_size, self.least_count) if self.lexical else empty


SIZES = {
    "small": EncoderSizes(),
    "base": EncoderSizes(
        width=512,
        depth=6,
        heads=8,
        hidden_width=1024,
        max_distance=64,
        lexicon_size=100_000,
        lowercase=False,
        word_width=300,
        character_width=50,
        character_filters=50,
        spelling_length=24,
    ),
}
