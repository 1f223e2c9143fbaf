import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from spacy_lbag.jobs.evaluate import evaluate

from ..conftest import ROOT, run

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    for folder in ("assets", "grids", "ready", "scripts"):
        shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("downloads")
        )
    shutil.copy(ROOT / "project.yml", tmp_path)
    return tmp_path


def project_run(project, *arguments, check=True):
    return run("project", "run", *arguments, module="spacy", cwd=project, check=check)


def test_all_then_install_gives_a_pipeline_that_loads_by_name(project, monkeypatch):
    minutes = "--vars.train_minutes", 0.05, "--vars.start", next(project.glob("ready/*/*-*.*.*"))
    result = project_run(project, "all", ".", *minutes)
    assert "SAMPLE" in result.stdout and "--vars.corpus en_ewt" in result.stdout
    assert "TOO SHORT A RUN" in result.stderr.rpartition("Annotated")[2]
    (wheel,) = project.glob("packages/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        metadata = next(name for name in archive.namelist() if name.endswith("METADATA"))
        assert b"Requires-Dist" not in archive.read(metadata)
    assert "Starting from the trained pipeline" in result.stdout
    assert evaluate(project / "corpus/test.conll", project / "metrics/test.conll")["las"] > 85

    # pip installs beside the project, so that the tests' own environment stays as it is.
    monkeypatch.setenv("PIP_TARGET", str(project / "site"))
    assert "Installed xx_lbag_custom 0.1.0+sample" in project_run(project, "install").stdout
    shutil.rmtree(project / "training")
    shutil.rmtree(project / "corpus")
    program = (
        "import spacy; nlp = spacy.load('xx_lbag_custom'); doc = nlp(\"I don't know. Do you?\");"
        "print(nlp.meta['version'], doc[2], [each.root.dep_ for each in doc.sents])"
    )
    environment = {**os.environ, "PYTHONPATH": str(project / "site")}
    output = subprocess.check_output(
        [sys.executable, "-c", program], env=environment, cwd=project, text=True
    )
    assert output == "0.1.0+sample n't ['ROOT', 'ROOT']\n"


def test_a_failed_download_stops_the_run(project):
    variables = "--vars.corpus", "en_ewt", "--vars.mirror", project / "an empty mirror"
    result = project_run(project, "all", ".", *variables, check=False)
    assert result.returncode == 1
    assert "en_ewt-ud-train.conllu: the download failed" in result.stderr
    assert "Traceback" not in result.stderr and "convert" not in result.stdout


def test_a_dry_run_of_a_papers_grid_fetches_nothing(project):
    variables = "--vars.dry_run", "true", "--vars.share", "2/3", "--vars.mirror", project / "none"
    listing = project_run(project, "losses", ".", *variables).stdout
    assert "Trainings: 84" in listing and "own/ptb/train.conllu" in listing
    assert not (project / "assets/downloads").exists()


def test_the_pytorch_layers_import_no_spacy():
    modules = (
        "structs",
        "training.pretraining",
        "training.fine_tuning",
        "corpus.raw_text",
        "evaluation.scores",
    )
    imports = "".join(f"import spacy_lbag.{module};" for module in modules)
    program = f"import sys; {imports} print({{'spacy', 'thinc', 'numba'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
