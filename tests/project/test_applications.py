"""The examples of docs/applications.md, on the ready pipelines and on trees that are given."""

import io
import json
import re
from contextlib import redirect_stdout
from types import SimpleNamespace
from unittest.mock import patch
from wsgiref.util import setup_testing_defaults

import pytest
import spacy
from spacy.tokens import Doc

from ..conftest import ROOT

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs/applications.md").read_text("utf-8")
# Each program, with the output that the page shows for it.
EXAMPLES = re.findall(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", PAGE, re.S)

# A passive, a conjunction and a relative clause, and the lemmas of their six words.
CLAUSES = {
    "teacher build buy house sell car": (
        "The house was built by the teacher.",
        "The teacher bought a house and sold the car.",
        "The teacher who bought the house sold the car.",
    ),
    "Lehrer bauen kaufen Haus verkaufen Auto": (
        "Das Haus wurde von dem Lehrer gebaut.",
        "Der Lehrer kaufte ein Haus und verkaufte das Auto.",
        "Der Lehrer, der das Haus kaufte, verkaufte das Auto.",
    ),
    "professeur construire acheter maison vendre voiture": (
        "La maison a été construite par le professeur.",
        "Le professeur a acheté une maison et a vendu la voiture.",
        "Le professeur qui a acheté la maison a vendu la voiture.",
    ),
    "profesor construir comprar casa vender coche": (
        "La casa fue construida por el profesor.",
        "El profesor compró una casa y vendió el coche.",
        "El profesor que compró la casa vendió el coche.",
    ),
    "professore costruire comprare casa vendere macchina": (
        "La casa è stata costruita dal professore.",
        "Il professore ha comprato una casa e ha venduto la macchina.",
        "Il professore che ha comprato la casa ha venduto la macchina.",
    ),
    "professor construir comprar casa vender carro": (
        "A casa foi construída pelo professor.",
        "O professor comprou uma casa e vendeu o carro.",
        "O professor que comprou a casa vendeu o carro.",
    ),
    "leraar bouwen kopen huis verkopen auto": (
        "Het huis werd door de leraar gebouwd.",
        "De leraar kocht een huis en verkocht de auto.",
        "De leraar die het huis kocht, verkocht de auto.",
    ),
    "учитель построить купить дом продать машина": (
        "Дом был построен учителем.",
        "Учитель купил дом и продал машину.",
        "Учитель, который купил дом, продал машину.",
    ),
}
# A word is FORM/UPOS/HEAD/RELATION, and may go on with its features and its entity tag.
TREES = {
    "Anna/PROPN/3/nsubj Omar/PROPN/1/conj buy/VERB/0/ROOT sell/VERB/3/conj cars/NOUN/3/obj": (
        "Anna buy cars, Omar buy cars, Anna sell cars, Omar sell cars"
    ),
    "Anna/PROPN/2/nsubj bought/VERB/0/ROOT cars/NOUN/2/obj left/VERB/2/conj": "Anna bought cars",
    "Anna/PROPN/2/nsubj sang/VERB/0/ROOT Omar/PROPN/4/nsubj came/VERB/2/conj ate/VERB/2/conj "
    "fish/NOUN/5/obj": "Omar ate fish",
    "Omar/PROPN/3/nsubj:pass was/AUX/3/aux:pass held/VERB/0/ROOT tried/VERB/3/conj": (
        "None held Omar, None tried Omar"
    ),
    "Omar/PROPN/3/nsubj:pass was/AUX/3/aux:pass hired/VERB/0/ROOT wrote/VERB/3/conj "
    "books/NOUN/4/obj": "None hired Omar, Omar wrote books",
    "Dom/NOUN/3/nsubj:pass został/AUX/3/aux:pass zbudowany/ADJ/0/ROOT przez/ADP/5/case "
    "Annę/PROPN/3/obl:agent": "Annę zbudowany Dom",
    "Anna/PROPN/2/nsubj asked/VERB/0/ROOT Omar/PROPN/2/iobj to/PART/5/mark buy/VERB/2/xcomp "
    "milk/NOUN/5/obj": "Omar buy milk",
    "books/NOUN/0/ROOT written/VERB/1/acl by/ADP/4/case Anna/PROPN/2/obl:agent": (
        "Anna written books"
    ),
    "books/NOUN/0/ROOT that/PRON/4/obj/PronType=Rel Anna/PROPN/4/nsubj wrote/VERB/1/acl:relcl "
    "sold/VERB/4/conj": "Anna wrote books, Anna sold books",
    "books/NOUN/0/ROOT she/PRON/3/nsubj/PronType=Prs wants/VERB/1/acl:relcl to/PART/5/mark "
    "buy/VERB/3/xcomp": "she buy books",
    "men/NOUN/0/ROOT who/PRON/3/nsubj buy/VERB/1/acl:relcl cars/NOUN/3/obj": "men buy cars",
    "men/NOUN/0/ROOT whose/PRON/3/nmod:poss wives/NOUN/4/nsubj left/VERB/1/acl:relcl": "",
    "towns/NOUN/0/ROOT where/ADV/4/advmod Anna/PROPN/4/nsubj lived/VERB/1/acl:relcl": "",
    "towns/NOUN/0/ROOT Anna/PROPN/3/nsubj lived/VERB/1/acl:relcl in/ADP/3/obl": "",
    "写/VERB/4/acl:relcl 书/NOUN/1/obj 的/SCONJ/1/mark:rel 人/NOUN/0/ROOT": "人 写 书",
    "他/PRON/2/nsubj 写/VERB/4/acl:relcl 的/SCONJ/2/mark:rel 书/NOUN/0/ROOT": "他 写 书",
}
DEAL_TREES = {
    "Acme/PROPN/2/nsubj//B-ORG paid/VERB/0/ROOT $5/NUM/2/obj//B-MONEY today/NOUN/2/obl//B-DATE "
    "Bolt/PROPN/2/conj//B-ORG $7/NUM/5/orphan//B-MONEY": [
        ("Acme", ["$5"], ["today"]),
        ("Bolt", ["$7"], []),
    ],
    "Acme/PROPN/2/nsubj//B-ORG grew/VERB/0/ROOT bought/VERB/2/conj Bolt/PROPN/3/obj//B-ORG "
    "for/ADP/6/case $5/NUM/3/obl//B-MONEY": [("Acme", ["$5"], []), ("Bolt", ["$5"], [])],
    "Acme/PROPN/5/nsubj//B-ORG which/PRON/3/nsubj/PronType=Rel lost/VERB/1/acl:relcl "
    "$5/NUM/3/obj//B-MONEY closed/VERB/0/ROOT today/NOUN/5/obl//B-DATE": [
        ("Acme", [], ["today"]),
        ("Acme", ["$5"], []),
    ],
    "Acme/PROPN/2/nsubj//B-ORG said/VERB/0/ROOT it/PRON/4/nsubj paid/VERB/2/ccomp "
    "$5/NUM/4/obj//B-MONEY": [("Acme", ["$5"], [])],
    "Acme/PROPN/2/nsubj//B-ORG grew/VERB/0/ROOT Anna/PROPN/4/nsubj//B-PER paid/VERB/2/conj "
    "$5/NUM/4/obj//B-MONEY": [],
}
# A text, and a part of its amount.
DEALS = [
    ("Siemens paid $450 million for a factory in March 2021.", "450 million"),
    ("Siemens zahlte im März 2021 für eine Fabrik 450 Millionen Euro.", "450 Millionen"),
    ("Siemens a payé 450 millions d'euros pour une usine en mars 2021.", "450 millions"),
    ("Siemens pagó 450 millones de euros por una fábrica en marzo de 2021.", "450 mill"),
    ("Siemens ha pagato 450 milioni di euro per una fabbrica nel marzo 2021.", "450 mil"),
    ("Siemens betaalde in maart 2021 voor een fabriek 450 miljoen euro.", "450 miljoen"),
]
KEYWORDS = {
    "elektrisches Auto": "Wir kauften ein elektrisches Auto. Zwei elektrische Autos standen dort.",
    "voiture électrique": "Il a une voiture électrique. Deux voitures électriques sont ici.",
    "coche eléctrico": "Compramos un coche eléctrico. Dos coches eléctricos estaban en la calle.",
    "macchina elettrica": "Ho una macchina elettrica. Due macchine elettriche erano nella strada.",
    "carro elétrico": "Compramos um carro elétrico. Dois carros elétricos estavam na rua.",
    "elektrische fiets": "Wij kochten een elektrische fiets. Twee elektrische fietsen zijn weg.",
}
WHEREABOUTS = {
    "Maria Silva arbeitet seit Jahren in Berlin.": ("arbeiten", "Berlin"),
    "Maria Silva travaille à Paris.": ("travailler", "Paris"),
    "Maria Silva vive en Madrid desde hace años.": ("vivir", "Madrid"),
    "Maria Silva lavora a Roma.": ("lavorare", "Roma"),
    "Maria Silva mora em Lisboa.": ("morar", "Lisboa"),
    "Maria Silva werkt in Amsterdam.": ("werken", "Amsterdam"),
}


def printed_by(program, names, nlp):
    with patch("spacy.load", return_value=nlp), redirect_stdout(io.StringIO()) as output:
        exec(program, names)
    return output.getvalue()


@pytest.fixture(scope="module")
def page(ready):
    """The names that the page defines. Each example must print what the page shows."""
    names = {"__name__": "service"}
    for program, shown in EXAMPLES:
        assert printed_by(program, names, ready) == shown
    return SimpleNamespace(**names)


def doc_of(tree):
    rows = [[*word.split("/"), "", ""][:6] for word in tree.split()]
    words, tags, heads, relations, features, entities = map(list, zip(*rows, strict=True))
    return Doc(
        spacy.vocab.Vocab(),
        words,
        pos=tags,
        heads=[int(head) - 1 if int(head) else index for index, head in enumerate(heads)],
        deps=relations,
        morphs=features,
        ents=[entity or "O" for entity in entities],
    )


@pytest.mark.parametrize("lemmas", CLAUSES)
def test_triples_through_passives_conjunctions_and_relative_clauses(page, ready, lemmas):
    teacher, build, buy, house, sell, car = lemmas.split()
    found = [
        [tuple(word and word.lemma_ for word in triple) for triple in page.triples(doc)]
        for doc in ready.pipe(CLAUSES[lemmas])
    ]
    trade = [(teacher, buy, house), (teacher, sell, car)]
    assert found == [[(teacher, build, house)], trade, trade]


@pytest.mark.parametrize("tree", TREES)
def test_triples_of_a_given_tree(page, tree):
    found = (" ".join(map(str, triple)) for triple in page.triples(doc_of(tree)))
    assert ", ".join(found) == TREES[tree]


@pytest.mark.parametrize("tree", DEAL_TREES)
def test_deals_of_a_given_tree(page, tree):
    assert list(page.deals(doc_of(tree))) == DEAL_TREES[tree]


@pytest.mark.parametrize(("text", "amount"), DEALS)
def test_deals_in_six_languages(page, ready, text, amount):
    ((firm, (found_amount,), (found_date,)),) = page.deals(ready(text))
    assert firm == "Siemens" and amount in found_amount and "2021" in found_date


@pytest.mark.parametrize("keyword", KEYWORDS)
def test_keywords_count_inflected_forms_together(page, ready, keyword):
    assert page.keywords(ready(KEYWORDS[keyword]), 1) == [(keyword, 2)]


@pytest.mark.parametrize("text", WHEREABOUTS)
def test_the_pattern_matches_in_many_languages(page, ready, text):
    assert page.whereabouts(ready(text)) == [("Maria Silva", *WHEREABOUTS[text])]


def post(app, body):
    request, statuses = {"CONTENT_LENGTH": str(len(body)), "wsgi.input": io.BytesIO(body)}, []
    setup_testing_defaults(request)
    answer = b"".join(app(request, lambda status, _: statuses.append(status)))
    return statuses[0], json.loads(answer)


@pytest.mark.parametrize("lemmas", CLAUSES)
def test_the_service_answers_in_json(page, lemmas):
    teacher, build, _, house, *_ = lemmas.split()
    status, answer = post(page.app, CLAUSES[lemmas][0].encode())
    assert (status, answer["triples"]) == ("200 OK", [[teacher, build, house]])


@pytest.mark.parametrize(("size", "cause"), [(0, "1 to"), (2, "utf-8"), (100_001, "100,000")])
def test_the_service_names_the_fault_of_a_bad_request(page, size, cause):
    status, answer = post(page.app, b"\xff" * size)
    assert status == "400 Bad Request" and cause in answer["error"]


def unexplained_labels(nlp):
    components = {"fine_tagger", "tagger", "parser", "ner"}.intersection(nlp.pipe_names)
    labels = (label for name in components for label in nlp.get_pipe(name).labels)
    return [label for label in labels if not spacy.explain(label)]


def test_spacy_explains_every_label(ready):
    assert unexplained_labels(ready) == []


def test_spacy_explains_every_label_of_the_large_pipeline(large):
    assert unexplained_labels(large) == []


def test_stop_words_and_numbers_follow_each_sentence(ready):
    doc = ready(
        "Ten old plants die in the snow. Die zwei Lehrer kauften ein Haus. Ten dom był mój."
    )
    assert [sentence._.lang for sentence in doc.sents] == ["en", "de", "pl"]
    assert [token._.is_stop for token in doc if token.lower_ == "die"] == [False, True]
    assert [token.i for token in doc if token._.like_num] == [0, 9]
    assert ready.tokenizer.lang is None
