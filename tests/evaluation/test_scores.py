import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report
from udtools import udeval

from spacy_lbag.corpus.conllu import format_sentence
from spacy_lbag.corpus.sentence import Sentence, Token, Word
from spacy_lbag.errors import InputError
from spacy_lbag.evaluation.protocol import TREE_METRICS, Protocol
from spacy_lbag.jobs.analyze import analyze
from spacy_lbag.jobs.compare import compare
from spacy_lbag.jobs.evaluate import FileScorer, evaluate

from ..toy import conllu, treebank

FEATURES = [
    None,
    "Case=Nom|Number=Sing",
    "Number=Sing|Case=Nom",
    "Case=Nom|Own=1",
    "Case=Nom",
    "Own=1",
]


def pieces(items, generator, cut_prob):
    cuts = [index for index in range(1, len(items)) if generator.random() < cut_prob]
    return [items[start:end] for start, end in zip([0, *cuts], [*cuts, len(items)], strict=True)]


def random_annotation(text, generator):
    blocks = []
    for tokens in pieces(pieces(text, generator, 0.7), generator, 0.2):
        sentence = Sentence([])
        for token in tokens:
            forms = [token]
            if generator.random() < 0.25:
                forms = generator.choices("abA", k=generator.choice([2, 3]))
                sentence.multiwords.append(Token(token, len(sentence), len(sentence) + len(forms)))
            for form in forms:
                head = (
                    generator.randint(max(1, len(sentence) - 1), len(sentence))
                    if sentence.words
                    else 0
                )
                relation = (
                    generator.choice(["obl", "obl:tmod", "punct", "det", "case"])
                    if head
                    else "root"
                )
                tags = map(
                    generator.choice, (["a", "A", None], ["X", "SYM"], ["x", None], FEATURES)
                )
                sentence.words.append(Word(form, True, *tags, head=head, relation=relation))
        blocks.append(format_sentence(sentence, str(len(blocks))))
    return "".join(blocks)


def damaged(text, generator):
    lines = [line.split("\t") for line in text.split("\n")]
    for cells in lines:
        if cells[0].isdigit() and cells[6] != "0" and generator.random() < 0.3:
            column, value = generator.choice([(2, "b"), (3, "DET"), (5, "_"), (6, "1"), (7, "det")])
            cells[column] = value if cells[0] != value else cells[column]
    return "\n".join(map("\t".join, lines))


@given(st.integers(0, 100_000))
def test_scores_equal_the_ud_scorers(write, seed):
    generator = random.Random(seed)
    text = "".join(generator.choices("ab", k=60))
    paths = [write(random_annotation(text, generator), name) for name in ("gold", "system")]
    assert_equal_to_the_ud_scorer(*paths)


def assert_equal_to_the_ud_scorer(*paths):
    expected = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in paths))
    scores = evaluate(*paths)
    for name in set(TREE_METRICS.values()) - {"UCM", "LCM"}:
        assert scores[name.lower()] == pytest.approx(100 * expected[name].f1), name


@given(st.integers(0, 100_000))
def test_scores_equal_the_ud_scorers_where_most_is_right(write, seed):
    """Two random annotations hardly ever agree on all that MLAS asks."""
    generator = random.Random(seed)
    gold = write(random_annotation("ab" * 40, generator), "gold")
    assert_equal_to_the_ud_scorer(gold, write(damaged(gold.read_text(), generator), "system"))


def test_scores_equal_the_ud_scorers_on_a_damaged_real_treebank(corpora, write):
    gold = corpora / "UniversalDependencies/UD_Italian-ParTUT/r2.4/it_partut-ud-dev.conllu"
    lines = [line.split("\t") for line in gold.read_text("utf-8").split("\n")]
    for cells in lines[::7]:
        if cells[0].isdigit() and cells[6] != "0":
            cells[2], cells[5], cells[7] = cells[1], "_", cells[7].replace("obl", "nmod")
    assert_equal_to_the_ud_scorer(gold, write("\n".join(map("\t".join, lines))))


@given(st.integers(0, 100_000))
def test_entity_scores_equal_seqevals(write, seed):
    generator = random.Random(seed)
    tags = ["O", "O", "B-PER", "I-PER", "B-WORK-OF-ART", "I-WORK-OF-ART"]
    gold = [generator.choices(tags, k=generator.randint(1, 8)) for _ in range(12)]
    system = [[generator.choice([tag, tag, *tags[:4]]) for tag in sentence] for sentence in gold]
    texts = (
        "".join("".join(f"w\t{t}\n" for t in sentence) + "\n" for sentence in s)
        for s in (gold, system)
    )
    paths = list(map(write, texts, ["gold", "system"]))
    verdicts = FileScorer(paths[0])(paths[1])
    found = {label: score[:3] for label, score in verdicts.labels()["entities"].items()}
    found["micro avg"] = evaluate(*paths).values()
    expected = classification_report(gold, system, output_dict=True, zero_division=0)
    assert expected.keys() - found.keys() == {"macro avg", "weighted avg"}
    for label, scores in found.items():
        oracle = [100 * expected[label][name] for name in ("precision", "recall", "f1-score")]
        assert [score or 0 for score in scores] == pytest.approx(oracle), label


@pytest.mark.parametrize(
    ("protocol", "las", "lcm"),
    [
        (Protocol(), 50, 0),
        (Protocol(subtypes=True), 25, 0),
        (Protocol(punctuation="ctb"), 200 / 3, 0),
        (Protocol(punctuation="ptb"), 100, 100),
        (Protocol(subtypes=True, punctuation="ptb"), 50, 0),
    ],
)
def test_each_protocol_counts_its_own_words(write, protocol, las, lcm):
    def treebank(relation, head):
        comma = f"3\t,\t_\tPU\t,\t_\t{head}\tpunct\t_\t_"
        return conllu("1 Go VB 0 root", f"2 now RB 1 {relation}", comma, f"4 ! . {head} punct")

    paths = write(treebank("obl:tmod", 1), "gold"), write(treebank("obl", 2))
    scores = evaluate(*paths, protocol=protocol)
    assert (scores["las"], scores["lcm"], scores["upos"]) == pytest.approx((las, lcm, 100))


@pytest.mark.parametrize("columns", [[3], [6, 7]])
def test_blank_gold_cells_cost_a_right_system_nothing(write, columns):
    lines = [line.split("\t") for line in treebank(20).split("\n")]
    for cells in lines[::3]:
        for column in columns if cells[0].isdigit() else ():
            cells[column] = "_"
    scores = evaluate(write("\n".join(map("\t".join, lines)), "gold"), write(treebank(20)))
    assert set(scores.values()) <= {100, None} and scores["mlas"] == 100


def test_entities_are_read_from_the_conllu_that_annotate_writes(write):
    def noted(tag):
        return conllu(f"1\tAnna\t_\tX\t_\t_\t0\troot\t_\tNER={tag}", "2 Lee X 1 flat")

    gold = write("Anna\tB-PER\nLee\tO\n", "gold")
    assert evaluate(gold, write(noted("U-PER")))["ents_f"] == 100
    judge = FileScorer(write(noted("U-LOC"), "other"), entities=True)
    assert judge(gold).tallies["ents_f"].score == 0
    assert judge(write("Anna\tB-LOC\nLee\tB-LOC\n")).tallies["ents_p"].score == 50


def test_another_name_for_the_root_is_pointed_out(write, caplog):
    scores = evaluate(write(conllu("1 Go X 0 root"), "gold"), write(conllu("1 Go X 0 ROOT")))
    assert scores["las"] == 0 and "'ROOT' here and 'root' in" in caplog.text


def test_an_empty_class_has_no_score(write):
    gold = write(conllu("1 Go VERB 0 root", "2 home ADV 1 advmod"), "gold")
    labels = FileScorer(gold)(write(conllu("1 Go VERB 0 root", "2 home ADV 1 obj"))).labels()
    assert labels["relations"] == {
        "advmod": (None, 0, 0, 1, 0),
        "root": (100, 100, 100, 1, 1),
        "obj": (0, None, 0, 0, 1),
    }
    scores = evaluate(write("a\tB-PER\nb\tO\n", "gold"), write("a\tO\nb\tO\n"))
    assert scores == {"ents_p": None, "ents_r": 0, "ents_f": 0}


def test_punctuation_counts_and_subtypes_do_not(write):
    rows = "1 Go VERB 0 root", "2 home ADV 1 advmod"
    perfect = conllu("1 Yes INTJ 0 root")
    gold = write(conllu(*rows, "3 today NOUN 1 obl:tmod", "4 ! PUNCT 1 punct") + perfect, "gold")
    system = write(conllu(*rows, "3 today NOUN 1 obl", "4 ! PUNCT 3 punct") + perfect)
    scores = evaluate(gold, system)
    assert (scores["las"], scores["ucm"], scores["lcm"]) == (80, 50, 50)


def test_entities_need_both_span_and_type(write):
    gold = write("a\tB-PER\nb\tI-PER\nc\tB-LOC\nd\tB-ORG\ne\tO\n", "gold")
    system = write("a\tB-PER\nb\tO\nc\tB-LOC\nd\tB-LOC\ne\tB-LOC\n")
    assert evaluate(gold, system) == pytest.approx(
        {"ents_p": 25, "ents_r": 100 / 3, "ents_f": 200 / 7}
    )


def test_differing_texts_name_the_place_in_each_file(write):
    gold = write(conllu("1 Dogs X 0 root", "2 bark X 1 dep"), "gold")
    system = write(conllu("# note", "1 Dogs X 0 root", "2 sleep X 1 dep"), "system")
    with pytest.raises(InputError, match=r"system:3: the texts differ.*gold:2"):
        evaluate(gold, system)


def test_a_column_that_the_gold_lacks_has_no_score(write):
    gold = write(treebank(5), "gold")
    for system in gold, write(treebank(5, morphology=True)):
        scores = evaluate(gold, system)
        absent = [name for name, score in scores.items() if score is None]
        assert absent == ["xpos", "ufeats", "lemmas", "blex"] and scores["mlas"] == 100
        assert analyze(gold, {"a": [system]}).scores["a"] == scores
    result = compare(gold, {"a": [gold], "b": [system]}, ["lemmas"])
    assert (result.estimates["lemmas"]["b"].mean, result.contrasts["lemmas"][0].p) == (None, None)


def test_words_that_are_cut_otherwise_give_an_absent_column_no_score(write):
    scores = evaluate(write(conllu("1 ab X"), "gold"), write(conllu("1 a X 0 root", "2 b X 1 obj")))
    assert (scores["upos"], scores["las"], scores["clas"], scores["lemmas"]) == (0, *[None] * 3)


def test_the_part_of_a_file_without_lemmas_is_not_counted_as_right(write):
    row = "1\tgo\t{}\tX\t{}\t_\t0\troot\t_\t_\n\n"
    gold = write(row.format("go", "V") + 3 * row.format("_", "_"), "gold")
    scores = evaluate(gold, write(4 * row.format("wrong", "V")))
    assert (scores["lemmas"], scores["blex"], scores["xpos"]) == (0, 0, 100)


def test_a_language_without_features_is_not_counted_as_right(write):
    row = "# lang = {}\n1\tgo\t_\tX\t_\t{}\t0\troot\t_\t_\n\n"
    gold = write(row.format("en", "Mood=Imp") + row.format("ja", "_"), "gold")
    assert evaluate(gold, write(2 * row.format("en", "_")))["ufeats"] == 0


def test_only_the_types_that_the_gold_marks_can_be_wrong(write, caplog):
    rows, system = (
        "Anna\tB-PER\nMay\tO\nRome\tO\n",
        write("Anna\tB-PER\nMay\tB-DATE\nRome\tB-LOC\n"),
    )
    assert evaluate(write("# entity_types = PER LOC\n" + rows, "gold"), system)["ents_p"] == 50
    stray = write("# entity_types = PER\n" + system.read_text(), "gold")
    assert evaluate(stray, system)["ents_f"] == 100
    assert "types: 1 DATE" in caplog.text and "count as wrong" not in caplog.text
    assert evaluate(write(rows, "gold"), system)["ents_p"] == pytest.approx(100 / 3)
    assert "type DATE, LOC count as wrong" in caplog.text
    assert "the line: # entity_types = PER\n" in caplog.text
