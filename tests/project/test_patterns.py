import re

import pytest

from benchmarks.everyday import UNLISTED_FIRMS
from scripts.about import ASSETS
from scripts.ready.patterns import Patterns
from spacy_lbag import InputError
from spacy_lbag.corpus.entities import count_types

FOLDER = ASSETS / "patterns"
TYPES = {"PER", "ORG", "LOC", "DATE", "TIME", "MONEY", "PERCENT", "PRODUCT", "EVENT", "WORK_OF_ART"}


def written(write, patterns, rules=""):
    write('[rules]\nPER = "Anna"', "shared.toml")
    path = write(f'patterns = """\n{patterns}\n"""\n[rules]\n{rules}', "en.toml")
    sentences = Patterns(path, "en", 0).sentences(60)
    return {" ".join(f"{word.form}/{word.entity}" for word in each.words) for each in sentences}


def test_every_choice_is_drawn_and_entities_are_marked(write):
    rules = 'who = "{PER}|she"\nLOC_to = "(New|Old) York"'
    assert written(write, "{who} left (for {LOC_to}|)", rules) == {
        f"{who} left/O{place}"
        for who in ("Anna/U-PER", "She/O")
        for place in ("", " for/O New/B-LOC York/L-LOC", " for/O Old/B-LOC York/L-LOC")
    }


def test_counts_and_measures_are_written_in_the_language_and_are_no_entities(write):
    counts = written(write, "{thousands} cars\n{millions} cars")
    number = r"(\d+,000/O|[\d.]+/O (thousand|million|billion)/O) cars/O"
    assert len(counts) > 50 and all(re.fullmatch(number, each) for each in counts)
    units = {each.split()[1] for each in written(write, "{measure}")}
    assert {"kg/O", "kilometers/O"} <= units


def test_a_missing_rule_is_named(write):
    with pytest.raises(InputError, match=r"en\.toml.*no rule \{thing\}"):
        written(write, "{PER} has {thing}")


@pytest.mark.parametrize("path", sorted(FOLDER.glob("??.toml")), ids=lambda path: path.stem)
def test_the_shipped_patterns_leave_no_notation_behind(path):
    sentences = Patterns(path, path.stem, 0).sentences(30)
    assert {"PER", "ORG", "LOC", "DATE", "TIME", "MONEY"} <= {*count_types(sentences)} <= TYPES
    assert not [each.forms for each in sentences if {*"{}|()"} & {*"".join(each.forms)}]


def test_no_pattern_names_the_benchmarks_unlisted_firms():
    text = "".join(path.read_text("utf-8") for path in FOLDER.iterdir())
    assert not [firm for firm in UNLISTED_FIRMS if firm in text]
