"""Lemmatization: choosing among edits of a word's form, after Müller et al. (2015)."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import product
from typing import Any

import numpy as np

from ..corpus.sentence import Word, ordered_features
from ..corpus.spelling import composed, visible
from .caching import Caching
from .characters import ADDRESS, kinds_of, lowered, may_have_address, shape_of
from .clitics import ENGLISH_CLITIC, STRAIGHT_APOSTROPHES, stands_for_has
from .dictionaries import dictionary_of, without_joints
from .edits import Edit, Edits
from .infinitives import VERB_TAGS, infinitives_of
from .language_rules import rules_of
from .lemma_table import LemmaTable, pack_table
from .linear import Features, LinearModel, code

KIND = "table of lemmas"
TAG_COLUMNS = ("upos", "xpos", "features")
Key = tuple[str, ...]
"""A form, and its value in each of those columns, empty if there is none."""

# A row is a candidate: an `edit` of the lower-cased form, with a `case`. The treebank may have it
# as a lemma (`known`), of this very form (`paired`), or as a `word`. `end_` are the form's endings.
# `listed` tells whether a dictionary has it as the form's lemma, and whether that is a guess.
_FEATURES = Features(
    "edit case known paired word lemma_end lemma_ending listed"
    " upos xpos features shape end_a end_b end_c end_d start",
    """
    edit, edit upos, edit xpos, edit upos features, edit end_a, edit end_b, edit end_c, edit end_d,
    edit upos end_a, edit upos end_b, edit upos end_c, edit upos end_d, edit features end_b,
    edit xpos end_c, edit start, edit shape, edit known, edit upos word,
    known, known upos, known paired, paired upos, word upos, known word,
    lemma_end upos, lemma_ending upos, lemma_end features, lemma_ending known,
    case, case shape, case upos, case shape upos, case shape xpos, case shape known,
    listed, listed upos, listed known upos, listed paired, listed edit, listed features,
    listed lemma_end upos, listed case upos
    """,
)
_KNOWN, _LISTED = _FEATURES.columns["known"], _FEATURES.columns["listed"]
# `listed` is 0 without a dictionary's lemma, 1 or 2 for another lemma, and 3 or 4 for this one.
# The higher of each pair is for a form that is on the list, and the lower for a guess.
_AGREES = 3
# The `edit` of a candidate that no edit made: the form had it in the treebank, or a dictionary has.
_IRREGULAR, _FROM_DICTIONARY = code("irregular"), code("dictionary")

_NO_EDIT = Edit("", "", "", "")
_SHORTEST_STEM = 1
# Rarer edits are irregular, and are offered only to the forms that had them.
_LEAST_FORMS = 2
# A larger table is sampled evenly for training.
_MOST_KEYS_TO_LEARN = 40_000
# Corrections that grow the table by more than this factor make the model train from scratch.
_GROWTH_TO_LEARN_ANEW = 1.25
# The count that is assumed for an entry stored without one, if a dictionary agrees with it.
_COUNT_OF_AN_ATTESTED_LEMMA = 5
# A correction is taken for a rare homograph if it comes fewer than five times, and the table has
# another lemma over four times as often.
_COUNT_OF_A_CONVENTION, _MAJORITY = 5, 4
# Among so many best candidates, a real word beats a made-up one that leads by less than this score.
_CANDIDATES_TO_LOOK_UP, _WORTH_OF_A_REAL_WORD = 3, 2.0


class LemmaClassifier(Caching):
    """One language's lemmatizer.

    A word that the treebank has with the same tags gets its commonest lemma there. For any other, a
    linear model ranks the candidates that edits and a dictionary give.
    """

    def __init__(self, language: str = "") -> None:
        self.language = language
        self.model = LinearModel(_FEATURES)
        self.columns: Sequence[str] = ()  # the tags that it was taught to use
        # Whether a dictionary settles near ties, made-up words, capitals, and compounds with marked
        # joints. It does once the classifier is trained, from format version 5 on.
        self.trusts_dictionary = False
        self._stored_counts = np.zeros(0, np.int32)
        self._set_table({}, [], {})

    @cached_property
    def counts(self) -> dict[str, int]:
        """How often each entry was seen, if that is known. Prediction never unpacks them."""
        counts = zip(self.lemmas, self._stored_counts.tolist(), strict=False)
        return {entry: count for entry, count in counts if count}

    def _set_table(
        self, lemmas: dict[str, str], edits: Iterable[Iterable[str]], edits_of_tag: dict[str, list]
    ) -> None:
        """Take the table and index it. ``edits_of_tag`` numbers the edits seen with each UPOS."""
        self.lemmas, self.edits_of_tag = LemmaTable(lemmas), edits_of_tag
        self.edits = Edits(edits, _SHORTEST_STEM)
        self._by_tag = {
            tag: Edits([self.edits.edits[number] for number in numbers], _SHORTEST_STEM)
            for tag, numbers in edits_of_tag.items()
        }
        self._codes = {edit: code("\t".join(edit)) for edit in self.edits.edits}
        self.forget()

    def lemma(self, word: tuple[str | None, ...]) -> str:
        """Return the lemma of a form with its UPOS, XPOS and features. Any tag may be None."""
        return self.cached(self._lemma)(word)

    def spelt_out(self, words: Sequence[tuple[str | None, ...]]) -> list[tuple[str | None, ...]]:
        """Return a run of words, with each English contraction in a form that shows its lemma."""
        spelt = [*words]
        if self.language == "en" and self.trusts_dictionary:
            for at, (form, *tags) in enumerate(words):
                if form and not form.isalnum() and ENGLISH_CLITIC.fullmatch(form.lower()):
                    plain = form.translate(STRAIGHT_APOSTROPHES)
                    spelt[at] = "has" if stands_for_has(words, at) else plain, *tags
        return spelt

    def forms_by_tag(self) -> dict[str, list[str]]:
        """Return the forms in its table, by their UPOS."""
        forms: dict[str, list[str]] = defaultdict(list)
        for form, upos, _ in (entry.split("\t", 2) for entry in self.lemmas):
            forms[upos].append(form)
        return dict(forms)

    def certainty(self, word: tuple[str | None, ...]) -> float:
        """Return the probability of the chosen lemma, or 1 if the model has no choice to make."""
        key = self._key(word)
        if not self.lemmas or self._known(key) or self._keeps_form(key[0]):
            return 1.0
        if not (rows := self._candidates(key)):
            return 1.0
        scores = self._scores(rows)
        total = np.logaddexp.reduce([*scores.values(), 0])  # 0 is the score of none of them.
        return float(np.exp(scores.get(self._choose(key), 0) - total))

    def _key(self, word: tuple[str | None, ...]) -> Key:
        """Return a word's key. A new form with the Turkish `I` is put in lower case."""
        key = form, upos, *tags = tuple(visible(value or "") for value in word)
        if "I" not in form or upos == "PROPN" or "\t".join(key) in self.lemmas:
            return key
        if self._keeps_form(form) or not self._has_dotless_i(form):
            return key
        return lowered(form.replace("I", "ı")), upos, *tags

    def _scores(self, rows: Mapping[str, tuple[int, ...]]) -> dict[str, float]:
        scores = self.model.scores(np.array([*rows.values()], np.uint32), np.arange(len(rows)))
        return dict(zip(rows, scores, strict=True))

    def _lemma(self, word: tuple[str | None, ...]) -> str:
        """Choose a lemma, and mend it if it is marked as a compound that the word is not."""
        lemma, joint = self._choose(self._key(word)), rules_of(self.language).lemma_joint
        form, upos = visible(word[0] or ""), word[1]
        is_compound = joint and joint in lemma[1:-1] and joint not in form
        if not (self.trusts_dictionary and is_compound):
            return lemma
        first, *_, last = lemma.split(joint)
        if upos == "VERB" and not lowered(form).startswith(lowered(first)):
            return last  # The treebank's `op_vissen` for `vissen` came from another word, `op`.
        is_real = self.lemmas.tags_of(lemma) or self.lemmas.tags_of(last) or self._knows(last)
        return lemma if is_real else lemma.replace(joint, "")

    def _known(self, key: Key) -> str | None:
        """Return the table's lemma. For a noun or a verb, an entry's empty tag matches any."""
        form, upos, xpos, features = key
        keys = [key]
        if self.trusts_dictionary and upos in ("NOUN", "VERB"):
            plain = lowered(form) if form.istitle() and len(form) > 1 else form
            keys += product((form, plain), [upos], (xpos, ""), (features, ""))
        entries = map("\t".join, dict.fromkeys(keys))
        return next(filter(None, map(self.lemmas.get, entries)), None)

    def _choose(self, key: Key) -> str:
        form = key[0]
        if known := self._known(key):
            return known
        if self._keeps_form(form):
            return form
        dictionary = dictionary_of(self.language)
        if not self.lemmas:
            if key[1] == "PROPN" or dictionary is None:
                return form
            return dictionary.guess(form) or form
        if not (rows := self._candidates(key)):
            return form
        ranked = sorted(self._scores(rows).items(), key=lambda candidate: -candidate[1])
        lemma, is_verb = self._best_real_word(key, rows, ranked), key[1] in VERB_TAGS
        if is_verb and self.trusts_dictionary and (infinitives := infinitives_of(self.language)):
            return infinitives.mended(lowered(form), lemma, dict(ranked), self._has_verb)
        return lemma

    def _best_real_word(
        self, key: Key, rows: Mapping[str, tuple[int, ...]], ranked: Sequence[tuple[str, float]]
    ) -> str:
        """Return the best candidate, unless it is a made-up word and a real one is at hand."""
        form, dictionary = key[0], dictionary_of(self.language)
        best, best_score = ranked[0]
        if dictionary is None or rows[best][_KNOWN] or rows[best][_LISTED] >= _AGREES:
            return best
        least_score = best_score - _WORTH_OF_A_REAL_WORD
        near = [lemma for lemma, score in ranked[:_CANDIDATES_TO_LOOK_UP] if score > least_score]
        listed = [lemma for lemma, _ in ranked if rows[lemma][_LISTED] > _AGREES]
        dictionary_lemma = listed[0] if listed and self.trusts_dictionary else None
        if dictionary_lemma and dictionary_lemma in near:
            return dictionary_lemma
        for lemma in near:
            if rows[lemma][_KNOWN] or dictionary.listed(lemma) == lemma:
                return lemma
        # An ending that makes no word at all is nearly always wrong, except in a name.
        is_edited = key[1] != "PROPN" and lowered(best) != lowered(form)
        if dictionary_lemma and is_edited and not self._knows(best):
            return dictionary_lemma
        return best

    def _has_verb(self, lemma: str) -> bool:
        return any(tag in VERB_TAGS for tag in self.lemmas.tags_of(lemma))

    def _knows(self, lemma: str) -> bool:
        """Say whether the dictionary has a word, as any form."""
        return self._listed(without_joints(lemma))[1]

    def _has_dotless_i(self, form: str) -> bool:
        """Say whether a form's `I` is that of Turkish `ı`, and not of a numeral or a loan word."""
        if not (self.trusts_dictionary and rules_of(self.language).has_dotless_i):
            return False
        spellings = lowered(form.replace("I", "ı")), lowered(form)
        is_dotless, is_dotted = (self._listed(spelling)[1] for spelling in spellings)
        return bool(form.strip("IVXL.")) and (is_dotless or not is_dotted)

    def _keeps_form(self, form: str) -> bool:
        return _is_its_own_lemma(form)

    def _candidates(self, key: Key, gold: str | None = None) -> dict[str, tuple[int, ...]]:
        """Return each candidate lemma with its row of features.

        In training, ``gold`` is the lemma of the key's own entry. That entry is left out of all
        counts, so that the word looks as new as those that the model will be asked about.
        """
        form, upos = key[:2]
        lower = lowered(form)
        affixes = lower[-1:], lower[-2:], lower[-3:], lower[-4:], lower[:2]
        shared = tuple(map(code, (*key[1:], shape_of(form), *affixes)))
        lemmas = self.lemmas.lemmas_of(lower)
        paired = [lemma for lemma in lemmas if lemmas.count(lemma) > (lemma == gold)]
        # A verb has a capital only by its place. With it, `Hast` would be found as a noun.
        is_capitalised_verb = upos in VERB_TAGS and form != lower
        as_lower_case = self.trusts_dictionary and is_capitalised_verb and self._listed(lower)[1]
        listed, is_sure = self._listed(lower if as_lower_case else form)
        rows = {}
        for lemma, (edit, case) in self._origins(form, upos, paired, listed).items():
            known = 0  # 1 if it is a lemma in the table, and 2 if it is one with this UPOS
            if tags := self.lemmas.tags_of(lemma):
                left_out = int(lemma == gold)
                known = (len(tags) > left_out) + (tags.count(upos) > left_out)
            is_word = self.lemmas.has_form(lemma) and lemma.lower() != lower
            cells = edit, _case_code(case, lemma[0]), known, lemma in paired, is_word
            agreement = 0
            if listed:
                plain = without_joints(lemma) if self.trusts_dictionary else lemma
                agreement = (_AGREES if plain.lower() == listed.lower() else 1) + is_sure
            rows[lemma] = *cells, code(lemma[-2:]), code(lemma[-4:]), agreement, *shared
        return rows

    def _origins(
        self, form: str, upos: str, paired: Sequence[str], listed: str
    ) -> dict[str, tuple[int, str]]:
        """Return each candidate lemma with the code of its edit and the case that it was given.

        ``paired`` are the form's lemmas in the table, and ``listed`` is any in the dictionary.
        """
        lower = lowered(form)
        origins = dict.fromkeys(paired, (_IRREGULAR, ""))
        for edit in self._by_tag.get(upos, self.edits).fitting(lower):
            edit_code, lemma = self._codes[edit], edit(lower)
            if form != lower:
                origins[edit(form)] = edit_code, "same"
                origins[lemma.capitalize()] = edit_code, "title"
            origins[lemma] = edit_code, "lower"
        if listed:
            for lemma in listed.lower(), listed.capitalize():
                if lemma.islower() or form != lower or lemma == listed:
                    case = "lower" if lemma.islower() else "title"
                    origins.setdefault(lemma, (_FROM_DICTIONARY, case))
        return origins

    def _listed(self, form: str) -> tuple[str, bool]:
        """Return the dictionary's lemma, if any, and whether it has the form itself."""
        if (dictionary := dictionary_of(self.language)) is None:
            return "", False
        sure = dictionary.listed(form) or (form != form.lower() and dictionary.listed(form.lower()))
        return sure or dictionary.guess(form) or "", bool(sure)

    def learn(self, words: Iterable[Word], columns: Collection[str] = TAG_COLUMNS) -> None:
        """Train from scratch, using only the tags in ``columns``."""
        self.columns = [name for name in TAG_COLUMNS if name in columns]
        entries = _commonest(words, columns)
        self.counts = {"\t".join(key): count for key, (_, count) in entries.items()}
        self._fit({key: lemma for key, (lemma, _) in entries.items()})

    def correct(self, words: Iterable[Word], columns: Collection[str]) -> dict[Key, str]:
        """Add these words' lemmas to the table, and return those that were predicted wrongly.

        A lemma does not replace one that the same form and UPOS have had more often. ``columns``
        are the tags that the classifier will be given. Many new words make it train from scratch on
        the whole table.
        """
        if not self.lemmas:
            self.columns = [name for name in TAG_COLUMNS if name in columns]
        new = _commonest(words, {*columns} & {*self.columns})
        outvoted, table, wrong = self._outvoted(new), dict(self.lemmas), {}
        for key, (lemma, count) in new.items():
            if key not in outvoted and self.lemma(key) != lemma:
                wrong[key] = lemma
            entry = "\t".join(key)
            if table.get(entry) == lemma:
                self.counts[entry] = max(count, self._count_of(entry))
            elif key not in outvoted or entry not in table:
                table[entry], self.counts[entry] = lemma, count
        if len(table) > _GROWTH_TO_LEARN_ANEW * len(self.lemmas):
            self._fit({tuple(key.split("\t")): lemma for key, lemma in table.items()})
        else:
            self._set_table(table, self.edits.edits, self.edits_of_tag)
        return wrong

    def _outvoted(self, new: dict[Key, tuple[str, int]]) -> set[Key]:
        """Return the rare new entries whose form and UPOS have had another lemma far more often."""
        old: dict[Key, Counter[str]] = {(lowered(key[0]), key[1]): Counter() for key in new}
        added: Counter[Key] = Counter()
        for entry, lemma in self.lemmas.items():
            form, upos, _ = entry.split("\t", 2)
            if (votes := old.get((lowered(form), upos))) is not None:
                votes[lemma] += self._count_of(entry)
        for key, (lemma, count) in new.items():
            added[lowered(key[0]), key[1], lemma] += count

        def is_outvoted(word: Key, lemma: str) -> bool:
            rivals = (count for other, count in old[word].items() if other != lemma)
            count = max(added[*word, lemma], old[word][lemma])
            return count < _COUNT_OF_A_CONVENTION and max(rivals, default=0) > _MAJORITY * count

        return {
            key for key, (lemma, _) in new.items() if is_outvoted((lowered(key[0]), key[1]), lemma)
        }

    def _count_of(self, entry: str) -> int:
        """Return how often an entry was seen, or an estimate if it was stored without a count."""
        if entry in self.counts:
            return self.counts[entry]
        is_attested = self._listed(entry.partition("\t")[0])[0] == self.lemmas[entry]
        return _COUNT_OF_AN_ATTESTED_LEMMA if is_attested else 1

    def _fit(self, lemmas: dict[Key, str]) -> None:
        """Derive the edits from a table, and train the model to pick each entry's lemma."""
        self.trusts_dictionary = True
        pairs = {key: (lowered(key[0]), lowered(lemma)) for key, lemma in lemmas.items()}
        edits = {pair: Edit.between(*pair, _SHORTEST_STEM) for pair in set(pairs.values())}
        uses = Counter(filter(None, edits.values()))
        general = sorted({_NO_EDIT, *(edit for edit in uses if uses[edit] >= _LEAST_FORMS)})
        seen: dict[str, set[Edit | None]] = defaultdict(lambda: {_NO_EDIT})
        for key, pair in pairs.items():
            seen[key[1]].add(edits[pair])
        self._set_table(
            {"\t".join(key): lemma for key, lemma in lemmas.items()},
            general,
            {tag: [at for at, edit in enumerate(general) if edit in seen[tag]] for tag in seen},
        )
        entries = list(lemmas.items())[:: 1 + len(lemmas) // _MOST_KEYS_TO_LEARN]
        candidates = ((self._candidates(key, gold), gold) for key, gold in entries)
        self.model.fit_groups(
            (
                [(row, lemma == gold) for lemma, row in rows.items()]
                for rows, gold in candidates
                if gold in rows
            ),
            rate=0.1,
            dropout=0.2,
        )

    def _description(self) -> dict[str, Any]:
        return {
            "columns": self.columns,
            "edits": self.edits.edits,
            "edits_of_tag": self.edits_of_tag,
            "language": self.language,
            "prefers_listed": self.trusts_dictionary,
        }

    def to_bytes(self) -> bytes:
        counts = np.array([self.counts.get(entry, 0) for entry in self.lemmas], np.int32)
        arrays = {"entries": pack_table(self.lemmas), "counts": counts}
        return self.model.to_bytes(KIND, self._description(), arrays)

    def restore(self, stored: Mapping[str, Any], lemmas: dict[str, str]) -> None:
        """Take a stored state and table. ``legacy.load_lemma_classifier`` reads them from bytes."""
        self.model.restore(stored)
        self.columns, self.language = stored["columns"], stored["language"]
        self.trusts_dictionary, self._stored_counts = stored["prefers_listed"], stored["counts"]
        vars(self).pop("counts", None)
        self._set_table(lemmas, stored["edits"], stored["edits_of_tag"])


def _commonest(words: Iterable[Word], columns: Collection[str]) -> dict[Key, tuple[str, int]]:
    """Return each key's commonest lemma, and how often it has it."""
    counts: dict[Key, Counter[str]] = defaultdict(Counter)
    for word in words:
        if word.lemma:
            values = word.upos, word.xpos, ordered_features(word.features)
            tags = (
                composed(value) if value and name in columns else ""
                for name, value in zip(TAG_COLUMNS, values, strict=True)
            )
            counts[composed(word.form), *tags][composed(word.lemma)] += 1
    return {key: lemmas.most_common(1)[0] for key, lemmas in sorted(counts.items())}


def _is_its_own_lemma(form: str) -> bool:
    """Say whether a form is a web address or the like, or has no letters."""
    is_address = may_have_address(form) and ADDRESS.fullmatch(form)
    return bool(is_address) or not any(map(str.isalpha, form))


@lru_cache(4096)
def _case_code(case: str, initial: str) -> int:
    return code(case + kinds_of(initial))
