import io
import json

import conllu as conllu_library
import pytest

from spacy_lbag.errors import InputError
from spacy_lbag.jobs.annotate import annotate as pieces
from spacy_lbag.jobs.annotate.options import AnnotationOptions

from ..helpers import invoke
from ..toy import conllu

pytestmark = pytest.mark.slow

EASY = "1 The", "2 cat", "3 sees", "4 Rome", "5 ."
HARD = "1 the", "2 the", "3 .", "4 hill", "5 Anna", "6 de"


@pytest.fixture
def annotate(write, capsys):
    def run(model, content, options):
        invoke("annotate", model, write(content), *options.split())
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("content", [conllu(*EASY), "The cat sees Rome à hill.\n"])
def test_confidence_goes_into_misc_and_is_replaced_by_the_next_run(annotate, parser_path, content):
    result = annotate(parser_path, content, "--confidence")
    (sentence,) = conllu_library.parse(result)
    assert 0.5 < float(sentence.metadata["tree_prob"]) <= 1
    for word in sentence.filter(id=lambda number: isinstance(number, int)):
        assert all(
            0.5 < float(word["misc"][key]) <= 1 for key in ("HeadProb", "DepProb", "TagProb")
        )
    assert annotate(parser_path, result, "--confidence") == result
    assert annotate(parser_path, result, "") == annotate(parser_path, content, "")


@pytest.mark.parametrize(("decoder", "count"), [("mst", 9), ("eisner", 7)])
def test_nbest_repeats_a_sentence_under_ids_of_its_own(annotate, parser_path, decoder, count):
    content = conllu("# newdoc", "# sent_id = a", "1 cat", "2 sees", "3 Rome") + conllu("1 Hi")
    result = annotate(parser_path, content, f"--nbest 20 --confidence --decoder {decoder}")
    *trees, last = conllu_library.parse(result)
    assert len({tuple(word["head"] for word in tree) for tree in trees}) == len(trees) == count
    assert [tree.metadata["sent_id"] for tree in trees[:3]] == ["a", "a-tree2", "a-tree3"]
    assert sum(float(tree.metadata["tree_prob"]) for tree in trees) == pytest.approx(1, abs=1e-3)
    assert last.metadata == {"tree_rank": "1", "tree_prob": "1"} and result.count("newdoc") == 1


def test_nbest_of_text(annotate, parser_path):
    result = annotate(parser_path, "The cat sees Rome. Hi.\n", "--nbest 2")
    identifiers = [each.metadata["sent_id"] for each in conllu_library.parse(result)]
    assert identifiers == ["1", "1-tree2", "2", "2-tree2"]


def test_least_sure_picks_the_doubtful_sentence(annotate, parser_path):
    content = conllu(*EASY) + conllu("# sent_id = hard", *HARD) + conllu(*EASY)
    first, second = conllu_library.parse(annotate(parser_path, content, "--least-sure 2"))
    assert first.metadata["sent_id"] == "hard"
    assert float(first.metadata["expected_errors"]) > float(second.metadata["expected_errors"])


def test_keep_fills_in_only_what_is_blank(annotate, parser_path):
    given = conllu("1 The own _ _", "2 cat _ _ new:label", "3 sees", "4 Rome _ 2 _", "5 .")
    (sentence,) = conllu_library.parse(annotate(parser_path, given, "--keep --confidence"))
    assert [word["upos"] for word in sentence] == ["own", "NOUN", "VERB", "PROPN", "PUNCT"]
    assert [word["head"] for word in sentence] == [2, 3, 0, 2, 3]
    assert sentence[1]["deprel"] == "new:label" and sentence[3]["deprel"] not in ("_", "root")
    assert sentence[0]["misc"]["TagProb"] == sentence[3]["misc"]["HeadProb"] == "1.0000"


def test_keep_completes_entities(annotate, ner_path):
    given = "Anna\tB-PER\nLee\t_\nsees\t_\nRome\tO\n\nOmar\t_\nKhan\t_\nsees\tO\nOslo\tB-NEW\n"
    tags = [line[line.find("\t") + 1 :] for line in annotate(ner_path, given, "--keep").split("\n")]
    assert tags == ["B-PER", "I-PER", "O", "O", "", "B-PER", "I-PER", "O", "B-NEW", ""]


def test_a_ner_file_gets_its_confidence_in_a_last_column(annotate, ner_path):
    content = "Anna _\nLee _\nsees _\nRome _\n. _\n\n# id = 2\nthe _\nKhan _\nAnna _\n"
    result = annotate(ner_path, content, "--confidence --least-sure 1")
    comment, *rows = (line.split() for line in result.strip().splitlines())
    assert comment[-1] == "2" and [row[0] for row in rows] == ["the", "Khan", "Anna"]
    assert all(0 < float(row[2].removeprefix("EntProb=")) < 1 for row in rows)
    assert annotate(ner_path, result, "--confidence") == result
    assert "EntProb" not in annotate(ner_path, result, "")


def test_keep_honours_entities_in_misc(annotate, ner_path):
    first = annotate(ner_path, "Anna Lee sees Rome.\n", "")
    corrected = first.replace("U-LOC", "U-PER")
    assert corrected != first and annotate(ner_path, corrected, "--keep") == corrected


def test_an_entity_of_an_unknown_type_cannot_be_completed(annotate, ner_path):
    with pytest.raises(InputError, match=r"file:3: .*lacks the type NEW"):
        annotate(ner_path, "Blue\tB-NEW\nFox\t_\nInn\tI-NEW\n", "--keep")


def test_greedy_output_is_scored_even_where_it_is_no_tree(
    annotate, parser_path, write, capsys, caplog
):
    words = [f"{number} {form}" for number, form in enumerate(["sees", "likes"] * 4, 1)]
    gold = write(annotate(parser_path, conllu(*words), ""), "gold")
    system = write(annotate(parser_path, conllu(*words), "--decoder greedy"), "system")
    invoke("evaluate", gold, system, "--json")
    assert json.loads(capsys.readouterr().out)["uas"] < 100
    assert "1 of 1 sentences are no trees" in caplog.text


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (["1 a _ 2", "2 b _ 1"], "--keep", "file:3: the heads form a cycle: 1 'a' -> 2 'b'"),
        (["1 a _ 0", "2 b _ _ root"], "--keep", "file:4: two roots: words 1 'a' and 2 'b'"),
        (["1 a _ 2", "2 b _ _ obj"], "--keep", r"file:4: no word can be the root.*'b'"),
        (
            ["1 a _ 2", "2 b _ 0", "3 c _ 1"],
            "--keep --decoder eisner",
            "file:5: no projective.*'c'",
        ),
        (["1 a"], "--decoder best", "must be one of"),
        (["1 a"], "--nbest 0", "at least 1"),
        (["1 a"], "--nbest 2 --decoder greedy", "cannot go with"),
    ],
)
def test_refusals_come_before_any_output(annotate, parser_path, capsys, rows, options, message):
    with pytest.raises(InputError, match=message):
        annotate(parser_path, conllu("1 fine") + conllu(*rows), options)
    assert not capsys.readouterr().out


def test_only_the_columns_asked_for_change(annotate, parser_path):
    def content(arcs):
        forms = [row.split()[1] for row in EASY]
        rows = [
            f"{number}\t{form}\tlemma\tOWN\tx\tA=b\t{arc}\t0:x\tGloss=é|SpaceAfter=No"
            for number, (form, arc) in enumerate(zip(forms, arcs, strict=True), 1)
        ]
        return conllu("# text_en = kept", "0.1 nada", *rows)

    expected = content(["2\tdet", "3\tnsubj", "0\troot", "3\tobj", "3\tpunct"])
    assert annotate(parser_path, content(["_\t_"] * 5), "--columns head,deprel") == expected


def test_relations_alone_are_chosen_for_the_heads_that_stay(annotate, parser_path):
    given = conllu("1 The X 0 old", "2 cat X 1 old", "3 sees X 1 old", "4 Rome X 3 old")
    (sentence,) = conllu_library.parse(annotate(parser_path, given, "--columns deprel"))
    assert [word["head"] for word in sentence] == [0, 1, 1, 3]
    assert [word["deprel"] == "root" for word in sentence] == [True, False, False, False]
    assert sentence[3]["deprel"] == "obj" and {word["upos"] for word in sentence} == {"X"}


def test_standard_input_is_read_and_named(parser_path, annotate, monkeypatch, capsys):
    def piped(content):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
        invoke("annotate", parser_path, "-")
        return capsys.readouterr().out

    assert piped(conllu(*EASY)) == annotate(parser_path, conllu(*EASY), "")
    with pytest.raises(InputError, match=r"^<stdin>:2: expected word 2"):
        piped(conllu("1 a", "3 b"))


@pytest.mark.parametrize("name", ["raw.txt", "train.full", "train.iob2"])
def test_several_processes_give_the_output_of_one(data, full, name, monkeypatch):
    monkeypatch.setattr("spacy_lbag.jobs.prediction._BATCH_WORDS", 60)
    one, two = (
        "".join(pieces(full, data / name, AnnotationOptions(confidence=True, processes=count)))
        for count in (1, 2)
    )
    assert one == two and one.count("\n\n") > 100


def test_least_sure_counts_lemmas_and_features(full, write):
    path = write("Zorbs qux zzs 7 blicks the of.", "a.txt")

    def errors(*columns):
        options = AnnotationOptions(least_sure=1, columns=columns)
        return float("".join(pieces(full, path, options)).split("expected_errors = ")[1][:4])

    parts = [errors(name) for name in ("upos", "feats", "lemma")]
    assert min(parts) > 0 and errors("upos", "feats", "lemma") == pytest.approx(
        sum(parts), abs=0.02
    )
