import base64
import json
import re
from html.parser import HTMLParser

import networkx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag.errors import InputError
from spacy_lbag.evaluation.breakdowns import frequency_bins
from spacy_lbag.evaluation.examples import back_edges, frames, head_related_errors
from spacy_lbag.jobs.analyze import analyze, write_report

from ..toy import conllu


def tree(text):
    """Spell a sentence as `form/head/relation` words."""
    rows = (each.split("/") for each in text.split())
    return conllu(
        *(f"{n} {form} X {head} {label}" for n, (form, head, label) in enumerate(rows, 1))
    )


@pytest.fixture
def figures(write):
    def of(gold, *seeds, train=None):
        paths = [write(each, f"seed{number}") for number, each in enumerate(seeds)]
        trained = [write(train, "train")] if train else []
        result = analyze(write(gold, "gold"), {"ours": paths}, trained).as_json()["systems"]["ours"]
        return json.loads(json.dumps(result, allow_nan=False))

    return of


def pairs(section):
    return {label: tuple(share.values()) for label, share in section.items()}


def test_frames_follow_the_papers_table():
    # There are New York cats and dogs that chase mice
    heads = [1, -1, 3, 4, 1, 6, 4, 8, 6, 8]
    relations = ["expl", "root", *["compound"] * 2, "nsubj", "cc", "conj", "nsubj", "acl", "obj"]
    assert sorted(frames(heads, relations)) == [
        ("acl", [8, 7, 9]),
        ("conj", [6, 5]),
        ("expl", [0, 4]),
        ("mwe", [2]),
        ("mwe", [3]),
        ("pred", [4]),
        ("pred", [7, 9]),
    ]


@given(st.data())
def test_back_edges_are_the_gold_paths_down_to_a_predicted_head(data):
    length = data.draw(st.integers(1, 9))
    gold = [data.draw(st.integers(min(0, word - 1), word - 1)) for word in range(length)]
    predicted = data.draw(st.lists(st.integers(-1, length - 1), min_size=length, max_size=length))
    graph = networkx.DiGraph((head, word) for word, head in enumerate(gold))
    assert list(back_edges(gold, predicted)) == [
        networkx.shortest_path(graph, word, head)
        for word, head in enumerate(predicted)
        if head in networkx.descendants(graph, word)
    ]
    assert all(gold[word] != predicted[word] for word in head_related_errors(gold, predicted))


def test_one_reversed_arc_explains_the_errors_around_it(figures):
    gold = tree("I/2/nsubj ate/0/root a/5/det rye/5/compound loaf/2/obj Ruis/5/appos ./2/punct")
    found = tree("I/2/obj ate/0/root a/6/det rye/6/compound loaf/6/compound Ruis/2/obj ./6/punct")
    result = figures(gold, found)
    assert pairs(result["back_edges"]) == {"1": (1, 100)} | dict.fromkeys(
        ["2", "3", "4+"], (0, None)
    )
    assert pairs(result["head_errors"]) == {"related": (3, 60), "other": (2, 40)}
    assert pairs(result["confusions"]) == {"nsubj → obj": (1, 100)}
    assert pairs(result["frames"])["pred"] == (1, 0)
    assert pairs(result["frames"])["expl"] == (0, None)
    assert [size for size, _ in pairs(result["arc_length"]).values()] == [1, 3, 1, 1, 1, 0, 0]
    assert pairs(result["sentence_length"])["1–10"] == (7, pytest.approx(100 / 7))


def test_seeds_are_averaged_and_crossing_arcs_are_found(figures):
    gold = tree("a/3/dep b/4/dep c/0/root d/3/dep")
    result = figures(gold, gold, tree("a/3/dep b/3/dep c/0/root d/3/dep"), train=tree("a/0/root"))
    assert pairs(result["crossing"]) == {
        "gold, not crossing": (1, 100),
        "gold, crossing": (3, pytest.approx(250 / 3)),
        "predicted, crossing": (1.5, 100),
    }
    assert [size for size, _ in pairs(result["frequency"]).values()] == [1, 0, 0, 3]
    assert result["scores"]["las"] == 87.5


def test_seen_words_fall_into_thirds_by_their_training_frequency():
    counts = {"the": 9, "a": 5, "cat": 2, "dog": 1, "never": 7}
    forms = ["dog", "the", "new", "a", "cat", "a", "the"]
    assert frequency_bins(forms, counts).tolist() == [2, 0, 3, 1, 2, 1, 0]


def test_a_word_cut_differently_is_wrong(figures):
    result = figures(tree("Re-read/0/root it/1/obj"), tree("Re-/2/dep read/0/root it/2/obj"))
    assert pairs(result["head_errors"])["other"] == (2, 100)


def test_calibration_sets_claims_against_right_answers(figures):
    def noted(head, claim):
        return f"2\tb\t_\tX\t_\t_\t{head}\tdep\t_\tSpaceAfter=No|HeadProb={claim}"

    gold = tree("a/0/root b/1/dep c/1/dep") * 3
    found = "".join(
        conllu("# tree_prob = 0.5", "1 a X 0 root", noted(*each), "3 c X 1 dep")
        for each in [(1, 1.0), (3, 0.9), (1, 0.2)]
    )
    result = figures(gold, found)["calibration"]
    assert result["HeadProb"]["error"] == pytest.approx(100 * (0.9 + 0.8) / 3)
    assert result["tree_prob"]["error"] == pytest.approx(100 / 6)
    assert result["TagProb"]["error"] is None
    with pytest.raises(InputError, match="seed0:8: HeadProb must be a number from 0 to 1"):
        figures(gold, found.replace("0.9", "nan"))


def test_a_report_holds_the_corpus_as_text_and_needs_no_other_file(write, tmp_path):
    words = ["<script>", "$\\frac$", '"><img', "{{7*7}}", "&lt;", "שלום"]

    def treebank(head, relation):
        rows = (f"{n} {form} X {head} {relation}" for n, form in enumerate(words, 1) if n > 2)
        return conllu("# sent_id = <i>", f"1 {words[0]} X 0 root", f"2 {words[1]} X 1 <u>", *rows)

    outputs = {
        "<b>": treebank(1, "<s>$^$"),
        "_$x^$": treebank(2, "dep"),
        "right": treebank(1, "dep"),
    }
    systems = {name: [write(text, str(n))] for n, (name, text) in enumerate(outputs.items())}
    page = tmp_path / "report.html"
    write_report(analyze(write(treebank(1, "dep"), "gold"), systems), "<q>", page)

    tags, addresses, texts = set(), [], []
    parser = HTMLParser()
    parser.handle_data = texts.append
    parser.handle_starttag = lambda tag, attributes: (
        tags.add(tag),
        addresses.extend(value for key, value in attributes if key.endswith(("src", "href"))),
    )
    parser.feed(page.read_text("utf-8"))
    assert "svg" in tags and not tags & {"script", "b", "i", "u", "s", "q", "link"}
    assert {*words, "<u>", "<s>$^$", "<b>", "<q>", "–"} <= set(texts)
    assert not any(re.search(r"\bnan\b|None", text) for text in texts)
    assert all(address.startswith(("#", "data:image/svg+xml")) for address in addresses)
    plot = next(address for address in addresses if address.startswith("data:"))
    assert ">_$x^$<" in base64.b64decode(plot.partition(",")[2]).decode()
