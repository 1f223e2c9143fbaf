import json

import pytest

from .. import toy
from ..conftest import run

pytestmark = pytest.mark.slow


@pytest.fixture
def files(tmp_path):
    gold = toy.treebank(40)
    (tmp_path / "gold.conllu").write_text(gold)
    for seed in 1, 2:
        (tmp_path / f"poor{seed}.conllu").write_text(gold.replace("\tnsubj", "\tobl", 20 * seed))
    (tmp_path / "a=[b].conllu").write_text(gold.replace("flat:name", "flat"))
    return lambda *arguments, **options: run(*arguments, cwd=tmp_path, **options)


def test_every_table_of_evaluate_names_its_protocol(files):
    options = "gold.conllu", "a=[b].conllu", "--labels", "--subtypes", "--punctuation", "upos"
    tables = files("evaluate", *options).stdout.strip().split("\n\n")
    assert len(tables) == 3
    assert all(each.endswith("PUNCT left out, relation subtypes counted)") for each in tables)
    (row,) = (line.split() for line in tables[2].splitlines() if "flat:name" in line)
    assert row[1:4] == ["–", "0.00", "0.00"]
    scores = json.loads(files("evaluate", *options, "--json").stdout)
    assert scores["uas"] == 100 > scores["las"] and "punct" not in scores["labels"]["relations"]


def test_compare_takes_a_systems_seeds_as_a_list_or_a_pattern(files):
    systems = "listed=poor1.conllu,poor2.conllu", "matched=poor*.conllu", "a=[b].conllu"
    result = json.loads(files("compare", "gold.conllu", *systems, "--json").stdout)["metrics"][
        "las"
    ]
    assert result["systems"]["listed"] == result["systems"]["matched"]
    same, better = result["contrasts"]
    assert (same["gain"], same["p"]) == (0, 1)
    assert better["system"] == "a=[b].conllu" and better["p_holm"] < 0.001 < better["interval"][0]

    table = files("compare", "gold.conllu", *systems, "--all-pairs", "--metric", "LCM").stdout
    verdicts = [line.split()[-1] for line in table.splitlines() if " against " in line]
    assert verdicts == ["unclear", "better", "better"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare gold.conllu poor1.conllu", "two systems or more"),
        ("compare gold.conllu poor1.conllu x=none*.conllu", "none*.conllu"),
        ("compare gold.conllu poor1.conllu poor2.conllu --metric f1", "'f1' is no metric"),
        ("evaluate gold.conllu poor1.conllu --punctuation none", "one of all, ptb, ctb, upos"),
        ("analyze gold.conllu poor1.conllu --output gold.conllu", "must end in .html"),
    ],
)
def test_a_mistake_is_named(files, arguments, message):
    result = files(*arguments.split(), check=False)
    assert result.returncode == 1 and message in result.stderr and "Traceback" not in result.stderr


def test_analyze_writes_a_page_and_its_figures(files, tmp_path):
    options = "--train", "gold.conllu", "--output", "out/errors.html"
    result = files("analyze", "gold.conllu", "poor=poor*.conllu", "gold.conllu", *options)
    assert ["nsubj", "→", "obl", "30", "–"] in [line.split() for line in result.stdout.splitlines()]
    assert "errors in class nsubj → obl" in (tmp_path / "out/errors.html").read_text("utf-8")
    figures = json.loads((tmp_path / "out/errors.json").read_bytes())["systems"]
    assert figures["poor"]["frequency"]["unseen"] == {"size": 0, "percent": None}
