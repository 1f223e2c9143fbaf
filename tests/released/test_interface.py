"""Programs written against a release keep working. `record.py` noted what each one offered."""

import json
import subprocess
import sys

import pytest

import spacy_lbag

from ..helpers import RELEASES
from . import surface

BY_POSITION = "POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD"


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def offered(request):
    return json.loads((request.param / "offered.json").read_bytes())


def takes_every_call(new, old):
    """Old parameters keep their places, names and defaults, and new ones may be left out."""
    old_places, new_places = (
        [name for name, kind, _ in each if kind in BY_POSITION] for each in (old, new)
    )
    defaults = {name: default for name, _, default in new}
    known = {name for name, _, _ in old}
    return (
        new_places[: len(old_places)] == old_places
        and all(name in defaults and default in (None, defaults[name]) for name, _, default in old)
        and all(name in known or default or kind.startswith("VAR") for name, kind, default in new)
    )


@pytest.mark.parametrize(
    ("new", "is_kept"),
    [
        (lambda a, b=1, *, c=2: None, True),
        (lambda a=0, b=1, c=2, d=3: None, True),
        (lambda a, d=3, b=1, *, c=2: None, False),
        (lambda a, b=5, *, c=2: None, False),
        (lambda a, b=1, *, c=2, d: None, False),
        (lambda a, b=1: None, False),
    ],
)
def test_the_comparison_tells_an_addition_from_a_break(new, is_kept):
    old = surface.signature_of(lambda a, b=1, *, c=2: None)
    assert takes_every_call(surface.signature_of(new), old) == is_kept


def test_names_and_signatures(offered):
    broken = []
    for path, old in offered["names"].items():
        found = surface.resolve(path)
        if old and not takes_every_call(surface.signature_of(found), old):
            broken.append(path)
    assert broken == []


def test_flags(offered):
    now = surface.flags()
    for command, flags in offered["flags"].items():
        for flag, (is_required, repeats, default) in flags.items():
            present = now[command][flag]
            assert is_required or present[2] == default, (command, flag)
            assert present[1] or not repeats, (command, flag)
        assert not [
            flag for flag, present in now[command].items() if present[0] and flag not in flags
        ]


def test_entry_points(offered):
    now = surface.entry_points()
    for name, old in offered["entry_points"].items():
        assert takes_every_call(now[name], old), name


def test_config_keys(offered):
    now = surface.config_keys()
    for name, keys in offered["config_keys"].items():
        assert set(keys) <= {*now[name], *now["parser"]}, name


def test_extensions(offered):
    assert set(offered["extensions"]) - set(surface.extensions()) == {"Doc._.surplus_words"}


def test_the_declared_api_is_imported_lazily():
    program = "import sys, spacy_lbag; print({'numpy', 'spacy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
    assert all(getattr(spacy_lbag, name) for name in spacy_lbag.__all__)
    assert {"structs", "train", "annotate", "to_conllu"} <= set(dir(spacy_lbag))
    assert not hasattr(spacy_lbag, "no_such_name")
