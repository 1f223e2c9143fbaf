"""The commands and patterns of the manual, as they stand there."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
from spacy.matcher import DependencyMatcher

from ..conftest import ROOT

(READY,) = ROOT.glob("ready/xx_lbag_parser/xx_lbag_parser-*")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)


@pytest.mark.skipif(not shutil.which("bash"), reason="the tutorial is for a POSIX shell")
def test_the_tutorial_leads_to_a_package_that_has_the_corrections(full_path, data, tmp_path):
    """A toy pipeline and a few steps stand in for the ready one and the minutes."""
    shutil.copy(data / "raw.txt", tmp_path / "text.txt")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    site = str(tmp_path / "site")
    settings = {**os.environ, "PATH": path, "PIP_TARGET": site, "PYTHONPATH": site}
    for block in blocks("tutorial.md", "sh"):
        block = block.replace("xx_lbag_parser", str(full_path)).replace("--minutes 2", "--steps 2")
        command = ["bash", "-ec", block.replace("It works.", "Rome sees.")]
        result = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        for file in tmp_path.glob("round*.conllu"):
            file.write_text(file.read_text("utf-8").replace("\tsee\t", "\tbehold\t"), "utf-8")
    assert result.stdout.splitlines()[-1] == "behold"


def test_the_pattern_for_users_of_spacys_english_matches():
    exec(*blocks("from-spacy.md", "python"), patterns := {})
    nlp, counts = spacy.load(READY), []
    for name in "before", "after":
        (matcher := DependencyMatcher(nlp.vocab)).add(name, [patterns[name]])
        counts.append(len(matcher(nlp("Anna lives in Oslo."))))
    assert counts == [0, 1]
