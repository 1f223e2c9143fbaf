"""Which tags the components of a pipeline predict."""

from collections.abc import Iterable

from spacy.language import Language

UPOS_FACTORIES = ("lbag_tagger", "lbag_window_tagger")


def tag_columns(nlp: Language, names: Iterable[str]) -> set[str]:
    """Return which of ``upos``, ``xpos`` and ``features`` the named components predict."""
    columns = {"token.pos": "upos", "token.tag": "xpos", "token.morph": "features"}
    found = set()
    for name in names:
        # Our taggers' `tag` only stands in for a finer one.
        meta = nlp.get_pipe_meta(name)
        assigned = ["token.pos"] if meta.factory in UPOS_FACTORIES else meta.assigns
        found |= {columns[each] for each in assigned if each in columns}
    return found
