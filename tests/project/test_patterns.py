import re

import pytest

from benchmarks.everyday import UNLISTED_FIRMS
from scripts.about import ASSETS
from scripts.ready.patterns import ENTITY_TYPES, Patterns
from spacy_lbag import InputError
from spacy_lbag.corpus.entities import count_types

FOLDER = ASSETS / "patterns"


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


def test_an_address_replaces_a_name_or_follows_or_stands_alone_and_rules_out_every_type(write):
    write('[rules]\nPER = "Anna Berg"\nDATE = "today"\naddress = "a@b.org"', "shared.toml")
    patterns = Patterns(write('patterns = "Ask {PER} {DATE}"', "en.toml"), "en", 0)
    copies = [*map(patterns.with_address, patterns.sentences(1) * 60)]
    assert {" ".join(f"{word.form}/{word.entity}" for word in each.words) for each in copies} == {
        "Ask/O a@b.org/O today/U-DATE",
        "Ask/O Anna/B-PER Berg/L-PER today/U-DATE a@b.org/O",
        "a@b.org/O",
    }
    assert all(each.marked_types == ENTITY_TYPES for each in copies)


def test_a_tilde_is_a_space_inside_a_token(write):
    assert written(write, "Call 01~42 at {TIME}", 'TIME = "8~h"') == {
        "Call/O 01 42/O at/O 8 h/U-TIME"
    }


def test_a_missing_rule_is_named(write):
    with pytest.raises(InputError, match=r"en\.toml.*no rule \{thing\}"):
        written(write, "{PER} has {thing}")


@pytest.mark.parametrize("path", sorted(FOLDER.glob("??.toml")), ids=lambda path: path.stem)
def test_the_shipped_patterns_leave_no_notation_behind(path):
    sentences = (patterns := Patterns(path, path.stem, 0)).sentences(30)
    sentences += [*map(patterns.with_address, sentences)]
    types = {*count_types(sentences)}
    assert {"PER", "ORG", "LOC", "DATE", "TIME", "MONEY"} <= types <= ENTITY_TYPES
    assert not [each.forms for each in sentences if {*"{}|()~"} & {*"".join(each.forms)}]


def test_no_pattern_names_the_benchmarks_unlisted_firms():
    text = "".join(path.read_text("utf-8") for path in FOLDER.iterdir())
    assert not [firm for firm in UNLISTED_FIRMS if firm in text]
