"""Finding the words of a multiword token: `della` is `di` + `la`, `trovarlo` is `trovar` + `lo`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..corpus.sentence import Sentence
from ..corpus.spelling import visible
from .caching import Caching
from .characters import kinds_of, lowered
from .dictionaries import dictionary_of
from .edits import Edit, Edits
from .legacy import LanguageGuesser
from .linear import Candidate, Features, LinearModel, code
from .training_text import commonest_tags

# A row is one reading of a token, whose words are joined by tabs. The reading of a token that the
# treebank has is chosen among those it has there, by the neighbours. A new token's is made by an
# edit, and judged by its stem, and by what a dictionary has for the `whole` and for the `stem`.
_FEATURES = Features(
    "reading host first last ending longer previous previous_tag previous_ending next next_tag"
    " whole stem",
    """
    reading, host, reading host, reading first, host first, reading last, reading ending,
    reading longer, last host, ending, longer, reading previous, reading previous_tag,
    reading previous_ending, reading next, reading next_tag, reading previous_tag next_tag,
    whole, stem, whole stem, whole stem last, stem last, stem host, reading whole, reading stem
    """,
)
_SHORTEST_STEM = 2
_NEIGHBOURS = 10  # on either side, to tell a token's language
_WITHOUT_ACCENTS = str.maketrans("áéíóú", "aeiou")
_LONGEST_PRONOUN, _WORTH_OF_A_LISTED_STEM = 4, 2.5
_INFINITIVES = "r", "re"  # It is the Romance verbs that take such pronouns.
_KIND = "table of multiword tokens"


class Expander(Caching):
    """Until it has learned, every token is one word.

    It has one ``language``. One with a ``guesser`` was saved before version 3, and has several.
    """

    def __init__(self, language: str = "", guesser: LanguageGuesser | None = None) -> None:
        self.language, self.guesser = language, guesser or LanguageGuesser()
        self.model = LinearModel(_FEATURES)
        self._take({"readings": {}, "plain": {}, "edits": []})

    def _take(self, description: dict) -> None:
        self.readings: dict[str, list[str]] = description["readings"]
        self.plain: dict[str, str] = description["plain"]  # one-word tokens, with their tags
        self.edits = Edits(description["edits"], _SHORTEST_STEM)
        # The languages of each token that has readings, and of each edit.
        self.languages_of: dict[str, list[str]] = description.get("homes", {})
        self.forget()

    def expansions(self, tokens: Sequence[str]) -> dict[int, list[str]]:
        """Return the words of each multiword token, by its index."""
        if not self.readings:
            return {}
        found = {}
        for index, (options, source) in enumerate(map(self.cached(self._options), tokens)):
            if options and self._is_in_its_language(source, tokens, index):
                if not self.model.is_of_version_1 and self._is_name(tokens, index):
                    continue
                choice = 0
                if len(options) > 1 or _key(tokens[index]) in self.plain:
                    choice = self._choose(
                        [self._in_context(each, tokens, index) for each in options]
                    )
                if choice >= 0:
                    found[index] = _spelt(options[choice], visible(tokens[index]))
        return found

    def expand(self, tokens: list[str]) -> list[str]:
        """Replace multiword tokens by their words, unless that is done: `aby` is `aby by`."""
        if not (found := self.expansions(tokens)):
            return tokens
        forms: list[str] = []
        index = 0
        while index < len(tokens):
            forms += (words := found.get(index, [tokens[index]]))
            index += len(words) if tokens[index : index + len(words)] == words else 1
        return forms

    def _options(self, token: str) -> tuple[Sequence[str], str]:
        """Return a token's readings, and their key in ``languages_of``."""
        key = _key(token)
        if key in self.readings or key in self.plain:
            return self.readings.get(key, ()), key
        edits = list(self.edits.fitting(key))
        choice = self._choose([self._by_stem(edit, token) for edit in edits]) if edits else -1
        if choice >= 0:
            return [edits[choice](key)], "\n".join(edits[choice])
        return self._with_pronouns(token, edits), ""

    def _with_pronouns(self, token: str, edits: Sequence[Edit]) -> list[str]:
        """Try what a small treebank seldom shows: two words at the end, or an accent."""
        if (dictionary := dictionary_of(self.language)) is None or self.model.is_of_version_1:
            return []
        rows, readings, whole = [], [], dictionary.listed(_key(token))
        for last in filter(_adds_one_word, edits):
            rest = last.stem(_key(token))
            for size in range(min(_LONGEST_PRONOUN + 1, len(rest) - 1)):
                stem, middle = rest[: len(rest) - size], rest[len(rest) - size :]
                host = stem.translate(_WITHOUT_ACCENTS)
                if (size > 1 and self.plain.get(middle) == "PRON") or (not size and host != stem):
                    lemma = dictionary.listed(host + "e" * host.endswith("r")) or dictionary.listed(
                        host
                    )
                    if lemma and lemma.endswith(_INFINITIVES) and whole in (None, lemma):
                        rows.append(self._by_stem(last, token, host))
                        readings.append("\t".join(filter(None, [host, middle])) + last.new_suffix)
        choice = self._choose(rows, -_WORTH_OF_A_LISTED_STEM) if rows else -1
        return [readings[choice]] if choice >= 0 else []

    def _is_name(self, tokens: Sequence[str], index: int) -> bool:
        """Inside a sentence, a capital marks `Carlo` and `Della Valle`, but not `Anna's`."""
        if not (index and tokens[index].istitle() and tokens[index].isalpha()):
            return False
        before, after = tokens[index - 1], "".join(tokens[index + 1 : index + 2])
        is_known = _key(tokens[index]) in self.readings
        return before[-1].isalpha() and (not is_known or (after.istitle() and before.islower()))

    def _is_in_its_language(self, source: str, tokens: Sequence[str], index: int) -> bool:
        if not self.languages_of:
            return True
        around = " ".join(tokens[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS + 1])
        return self.guesser.names[self.guesser.of_text(around)] in self.languages_of[source]

    def _choose(self, rows: list[tuple[int, ...]], least: float = 0.0) -> int:
        scores = self.model.scores(np.array(rows, np.uint32), np.arange(len(rows)))
        return int(scores.argmax()) if scores.max() > least else -1

    def _by_stem(self, edit: Edit, token: str, host: str = "") -> tuple[int, ...]:
        before, after = edit.new_prefix.rpartition("\t")[2], edit.new_suffix.partition("\t")[0]
        host = host or before + edit.stem(_key(token)) + after
        reading = "\n".join(edit)
        texts = kinds_of(token[0]), host[-1:], host[-2:], host[-3:]
        return (
            *map(code, (reading, self.plain.get(host, "?"), *texts)),
            0,
            0,
            0,
            0,
            0,
            *map(code, self._listed(_key(token), host)),
        )

    def _listed(self, token: str, host: str) -> tuple[str, str]:
        """Return the ends of their lemmas, which tell a verb's, and how these are related."""
        if (dictionary := dictionary_of(self.language)) is None:
            return "", ""
        whole = dictionary.listed(token) or dictionary.listed(token.capitalize())
        # A verb may lose its last vowel before a pronoun.
        stem = dictionary.listed(f"{host}e") if host[-1:] == "r" else dictionary.listed(host)
        relation = "same" if whole == stem else "self" if whole == token else "other"
        return f"{relation} {whole[-2:]}" if whole else "none", stem[-2:] if stem else "none"

    def _in_context(self, reading: str, tokens: Sequence[str], index: int) -> tuple[int, ...]:
        before = _key(tokens[index - 1]) if index else ""
        after = _key(tokens[index + 1]) if index + 1 < len(tokens) else ""
        own = code(f"{_key(tokens[index])}\n{reading}")
        tags = [self.plain.get(each, "?") for each in (before, after)]
        neighbours = map(code, (before, tags[0], before[-2:], after, tags[1]))
        return own, own, code(kinds_of(tokens[index][0])), own, own, own, *neighbours, own, own

    def learn(self, sentences: Sequence[Sentence]) -> None:
        uses = [*_uses(sentences)] if any(each.multiwords for each in sentences) else []
        counts = _counted(uses)
        readings = {key: sorted(set(own) - {""}) for key, own in counts.items() if any(own)}
        commonest = {key: own.most_common(1)[0][0] for key, own in counts.items()}
        edits = {key: _edit(key, reading) for key, reading in commonest.items() if reading}
        tags = commonest_tags(sentences, _key)
        plain = {key: tags.get(key, "") for key, own in sorted(counts.items()) if "" in own}
        general = sorted(set(filter(None, edits.values())))
        self._take({"readings": readings, "plain": plain, "edits": general})

        groups = [self._choices(use) for use in uses if len(counts[use.key]) > 1]
        for key, form in {use.key: use.tokens[use.place] for use in uses}.items():
            fitting = self.edits.fitting(key)
            groups.append([(self._by_stem(edit, form), edit == edits.get(key)) for edit in fitting])
        self.model.fit_groups(groups, rate=0.05, dropout=0.2)

    def correct(self, sentences: Sequence[Sentence]) -> None:
        """A token that it reads wrongly gets these readings, or gains them if it is ambiguous."""
        if not self.readings:
            return self.learn(sentences)
        uses, wrong, found = [*_uses(sentences)], set(), dict[int, list[str]]()
        for use in uses:
            found = found if use.place else self.expansions(use.tokens)
            if "\t".join(map(_key, found.get(use.place, ()))) != use.reading:
                wrong.add(use.key)
        counts = _counted([use for use in uses if use.key in wrong])
        for key, own in counts.items():
            known = [*self.readings.pop(key, ()), *[""] * (key in self.plain)]
            wanted, tag = {*own, *known * (len(known) > 1)}, self.plain.pop(key, "")
            self.plain |= {key: tag} if "" in wanted else {}
            self.readings |= {key: sorted(wanted - {""})} if any(wanted) else {}
            if self.languages_of:
                self.languages_of[key] = [*self.guesser.names]
        self.forget()
        choices = (self._choices(use) for use in uses if use.key in wrong & self.readings.keys())
        self.model.correct_groups(choices)

    def _choices(self, use: "_Use") -> list[Candidate]:
        rows = (self._in_context(each, use.tokens, use.place) for each in self.readings[use.key])
        return [*zip(rows, (each == use.reading for each in self.readings[use.key]), strict=True)]

    def to_bytes(self) -> bytes:
        # Sorted, since the order in which words came would give sentences away.
        readings, plain = (dict(sorted(each.items())) for each in (self.readings, self.plain))
        description = {"readings": readings, "plain": plain, "edits": self.edits.edits}
        description |= {"homes": self.languages_of, "language": self.language}
        return self.model.to_bytes(_KIND, description)

    def from_bytes(self, content: bytes) -> None:
        self._take(stored := self.model.from_bytes(_KIND, content))
        self.language = stored.get("language", "")


class _Use(NamedTuple):
    """A token in a treebank. Its reading is empty if it is one word."""

    key: str
    reading: str
    tokens: list[str]
    place: int


def _uses(sentences: Sequence[Sentence]) -> Iterator[_Use]:
    for sentence in sentences:
        forms, tokens = sentence.forms, list(sentence.tokens())
        surfaces = [token.form for token in tokens]
        for index, token in enumerate(tokens):
            words = forms[token.start : token.end]
            reading = "\t".join(map(_key, words)) if len(words) > 1 else ""
            yield _Use(_key(token.form), reading, surfaces, index)


def _counted(uses: Sequence[_Use]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for use in uses:
        counts[use.key][use.reading] += 1
    return counts


def _key(token: str) -> str:
    return lowered(visible(token))


def _adds_one_word(edit: Edit) -> bool:
    return edit == ("", edit.old_suffix, "", f"\t{edit.old_suffix}") and edit.old_suffix.isalpha()


def _edit(key: str, reading: str) -> Edit | None:
    """The stem lies in the longest word, of equals the first."""
    words = reading.split("\t")
    host = words.index(max(words, key=len))
    edit = Edit.between(key, words[host], _SHORTEST_STEM + 1)
    return edit and edit._replace(
        new_prefix="\t".join([*words[:host], edit.new_prefix]),
        new_suffix="\t".join([edit.new_suffix, *words[host + 1 :]]),
    )


def _spelt(reading: str, token: str) -> list[str]:
    """Give the words the token's own characters, or at least its case."""
    words = reading.split("\t")
    if "".join(words) == lowered(token):
        ends = np.cumsum([len(word) for word in words]).tolist()
        return [token[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    if token.isupper() and len(token) > 1:
        return [word.upper() for word in words]
    return [words[0].capitalize(), *words[1:]] if token[0].isupper() else words
