"""The manual's commands, examples and links, as they stand there."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas
import pytest
import spacy
from spacy.matcher import DependencyMatcher

from ..conftest import ROOT

pytestmark = pytest.mark.slow

(READY,) = ROOT.glob("ready/xx_lbag_parser/xx_lbag_parser-*")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def prose(path):
    return re.sub(r"```.*?```", "", path.read_text("utf-8"), flags=re.S)


def anchors(path):
    """Return the anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_relative_link_and_anchor_resolves():
    patterns = "README.md", "CHANGELOG.md", "docs/*.md", "ready/*.md", "ready/large/*.md"
    broken = []
    for page in (page for pattern in patterns for page in ROOT.glob(pattern)):
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert broken == []


def test_the_readmes_example_prints_what_it_shows(capsys):
    (program,), (shown,) = blocks("README.md", "python"), blocks("README.md", "text")
    exec(program.replace('"xx_lbag_parser"', repr(str(READY))), {})
    assert capsys.readouterr().out == shown


@pytest.mark.skipif(not shutil.which("bash"), reason="the tutorial is for a POSIX shell")
def test_the_tutorial_leads_to_a_package_that_has_the_corrections(full_path, data, tmp_path):
    """A toy pipeline and a few steps stand in for the ready one and the minutes."""
    shutil.copy(data / "raw.txt", tmp_path / "text.txt")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    site = str(tmp_path / "site")
    settings = {**os.environ, "PATH": path, "PIP_TARGET": site, "PYTHONPATH": site}
    for block in blocks("docs/tutorial.md", "sh"):
        block = block.replace("xx_lbag_parser", str(full_path)).replace("--minutes 2", "--steps 2")
        command = ["bash", "-ec", block.replace("It works.", "Rome sees.")]
        result = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        for file in tmp_path.glob("round*.conllu"):
            file.write_text(file.read_text("utf-8").replace("\tsee\t", "\tbehold\t"), "utf-8")
    assert result.stdout.splitlines()[-1] == "behold"


def test_the_function_for_spark_annotates_frames():
    (program,) = (block for block in blocks("docs/corpora.md", "python") if "mapInPandas" in block)
    exec(
        program.partition("schema =")[0].replace('"xx_lbag_parser"', repr(str(READY))), names := {}
    )
    frame = pandas.DataFrame({"id": [4, 5], "text": [None, "Anna lives in Oslo."]})
    (words,) = names["annotate"]([frame])
    assert words.iloc[1].tolist() == ["5", 5, "lives", "live", "ROOT", ""]


def test_the_pattern_for_users_of_spacys_english_matches():
    (program,) = (block for block in blocks("docs/usage.md", "python") if "RIGHT_ID" in block)
    exec(program, patterns := {})
    nlp, counts = spacy.load(READY), []
    for name in "before", "after":
        (matcher := DependencyMatcher(nlp.vocab)).add(name, [patterns[name]])
        counts.append(len(matcher(nlp("Anna lives in Oslo."))))
    assert counts == [0, 1]
