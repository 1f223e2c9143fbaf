from configparser import ConfigParser
from importlib.metadata import EntryPoint

import spacy
from spacy.displacy.render import DEFAULT_LABEL_COLORS
from spacy.glossary import GLOSSARY

from spacy_lbag.doc.glossary import extend_glossary

from ..conftest import ROOT

TYPES = {"PER", "ORG", "LOC", "DATE", "TIME", "MONEY", "PERCENT", "PRODUCT", "EVENT", "WORK_OF_ART"}


def test_explanations_are_added_and_none_is_replaced(monkeypatch):
    monkeypatch.setitem(GLOSSARY, "obl:agent", "somebody else's")
    extend_glossary()
    assert spacy.explain("obl:agent") == "somebody else's"
    assert spacy.explain("acl:relcl") == "relative clause" and all(map(spacy.explain, TYPES))


def test_the_entry_point_colours_just_the_types_that_displacy_does_not():
    (setup := ConfigParser()).read(ROOT / "setup.cfg")
    name, target = setup["options.entry_points"]["spacy_displacy_colors"].strip().split(" = ")
    colours = EntryPoint(name, target, "spacy_displacy_colors").load()
    assert colours.keys() == TYPES - DEFAULT_LABEL_COLORS.keys()
