"""The stored ``xx_lbag_parser``, which every later version of the code must still read."""

import pytest
import spacy

from scripts.about import READY
from scripts.ready.plan import load_plan

from ..conftest import ROOT
from ..pipeline.test_applications import analysis

(FOLDER,) = READY.glob("xx_lbag_parser/xx_lbag_parser-*")
# A text, and the lemmas of its root, subject and object.
CLAUSES = {
    "The farmer sold her old horse.": ("sell", "farmer", "horse"),
    "Opettaja ostaa uuden talon.": ("ostaa", "opettaja", "talo"),
    "Vláda schválila nový zákon.": ("schválit", "vláda", "zákon"),
    "Il governo ha approvato la legge della regione.": ("approvare", "governo", "legge"),
}


@pytest.fixture(scope="module")
def ready():
    return spacy.load(FOLDER)


@pytest.mark.parametrize(("text", "lemmas"), CLAUSES.items())
def test_it_parses_four_languages_without_being_told_which(ready, text, lemmas):
    by_relation = {token.dep_: token for token in ready(text)}
    assert tuple(by_relation[name].lemma_ for name in ("ROOT", "nsubj", "obj")) == lemmas
    assert by_relation["nsubj"].morph.get("Number") == ["Sing"]


def test_each_part_of_a_text_is_cut_by_its_own_language(ready):
    doc = ready(
        "Maria Rossi didn't want to leave London before the end of the summer. "
        "Il governo ha approvato ieri la nuova legge della regione, che entra in vigore domani."
    )
    assert [each.root.text for each in doc.sents] == ["want", "approvato"]
    assert {"n't", "di"} <= {token.norm_ if token.text == "del" else token.text for token in doc}
    assert [(each.text, each.label_) for each in doc.ents] == [
        ("Maria Rossi", "PER"),
        ("London", "LOC"),
    ]


def test_a_text_gets_the_same_alone_as_in_a_batch(ready):
    texts = [*(ROOT / "assets/sample/raw.txt").read_text("utf-8").splitlines()[:60], *CLAUSES]
    assert [*map(analysis, ready.pipe(texts))] == [analysis(ready(text)) for text in texts]


def test_it_is_the_plans_and_fits_in_20_mb(ready):
    plan = load_plan(ROOT / "assets/ready.toml")
    assert ready.meta["version"] == plan.package.version
    card = (READY / "README.md").read_text("utf-8")
    assert all(each.name in card and each.creators in card for each in plan.corpora)
    assert sum(path.stat().st_size for path in FOLDER.parent.rglob("*")) <= 20e6
