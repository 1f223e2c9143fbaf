"""``annotate`` on folders, tables and clusters."""

import gzip
import json
import os
import shutil
import sys
import unicodedata
from pathlib import Path

import dask
import pandas
import psutil
import pyarrow.parquet
import pytest
from distributed import Client, LocalCluster

from spacy_lbag.errors import InputError
from spacy_lbag.jobs.annotate.batches import Annotator
from spacy_lbag.jobs.annotate.ledger import open_ledger

from ..conftest import ROOT, run
from ..helpers import TEXT, invoke
from ..toy import conllu

pytestmark = pytest.mark.slow

MODEL = ROOT / "tests/released/version_1/full"
FILES = {
    "a.txt": f"{TEXT}\n" * 20,
    "news/2024/b.txt.gz": gzip.compress(b"The cat sees Rome.\n"),
    "news/c.csv": 'id;text\n7;"Anna sees\nRome."\n8;\n9;The cat sees Oslo.\n',
    "d.conllu": conllu("1 The", "2 cat", "3 sees", "4 Rome"),
    "e.iob2": "Anna\tO\nsees\tO\nRome\tB-LOC\n",
}
RESULTS = ["a.conllu", "news/2024/b.conllu.gz", "news/c.conllu", "d.conllu", "e.iob2"]


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def contents(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    return {name: content for name, content in files.items() if name[0] != "."}


@pytest.fixture(autouse=True)
def texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fill(tmp_path / "texts", FILES)
    return Path("texts")


@pytest.fixture
def annotate(capsys):
    def run_on_folder(*options, model=MODEL, output="out"):
        invoke("annotate", model, "texts", "--output", output, *options)
        return capsys.readouterr().err

    return run_on_folder


def test_each_file_gets_the_result_that_it_gets_alone(annotate, texts):
    fill(texts, {".hidden.txt": "Hi.", ".git/x.txt": "Hi."})
    (texts / "news/loop").symlink_to("..")
    assert "5 of 5 files" in annotate()
    for source, result in zip(FILES, RESULTS, strict=True):
        invoke("annotate", MODEL, texts / source, "--output", Path("alone", result))
    assert contents("out") == contents("alone")
    table = Path("out/news/c.conllu").read_text("utf-8")
    assert "# newdoc id = 7\n" in table and "# newdoc id = 9\n" in table


def test_bad_files_are_named_and_the_others_finished(texts):
    fill(texts, {"bad.txt": b"Hi.\nCaf\xe9\n", "b.csv": "id,body\n1,Hi you\n", "empty.txt": ""})
    (texts / "broken.txt").symlink_to("nowhere")
    result = run("annotate", MODEL, texts, "--output", "out", "--processes", 2, check=False)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    for message in "bad.txt:2: not valid UTF-8", "b.csv:1: there is no", "broken.txt: ", "3 failed":
        assert message in result.stderr
    assert set(contents("out")) == {*RESULTS, "empty.conllu"}


def test_resume_does_what_is_missing_or_changed(annotate, texts):
    annotate()
    os.utime(texts / "a.txt")
    assert "0 of 5 files" in annotate("--resume")
    Path("out/d.conllu").unlink()
    fill(texts, {"a.txt": "Oslo sees Anna.", "new.txt": "Hi."})
    assert "3 of 6 files" in annotate("--resume")
    assert "Oslo sees Anna" in Path("out/a.conllu").read_text("utf-8")
    shutil.copytree(MODEL, "model")
    assert "0 of 6 files" in annotate("--resume", model="model")
    meta = json.loads(Path("model/meta.json").read_bytes())
    Path("model/meta.json").write_text(json.dumps(meta | {"version": "9"}))
    assert "6 of 6 files" in annotate("--resume", model="model")
    assert "6 of 6 files" in annotate("--resume", "--confidence", model="model")


def test_a_stopped_job_leaves_whole_results_and_resumes(annotate, monkeypatch):
    annotate(output="whole")
    annotate_batch = Annotator.annotate

    def stop_at_the_ner_file(annotator, *arguments):
        if annotator.file.kind == "entities":
            raise SystemExit
        return annotate_batch(annotator, *arguments)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Annotator, "annotate", stop_at_the_ner_file)
        annotate()
    assert contents("out").items() < contents("whole").items()
    annotate("--resume")
    assert contents("out") == contents("whole")


def test_a_users_file_and_an_edited_result_stay(annotate, texts, caplog):
    fill(Path("out"), {"a.conllu": "mine"})
    with pytest.raises(InputError, match="1 failed"):
        annotate()
    fill(Path("out"), {"d.conllu": "corrected"})
    (texts / "e.iob2").unlink()
    for options, message in (["--resume"], "1 failed"), ([], "2 failed"):
        with pytest.raises(InputError, match=message):
            annotate(*options)
    assert (contents("out")["a.conllu"], contents("out")["d.conllu"]) == (b"mine", b"corrected")
    for message in "is no earlier result", "has been edited", "kept 1 results whose inputs":
        assert message in caplog.text


def test_namesakes_keep_their_suffixes(annotate, texts, caplog):
    fill(texts, {"a.jsonl": '"Hi."', "a.txt.txt": "Oslo."})
    with pytest.raises(InputError, match="1 failed"):
        annotate()
    assert {"a.txt.conllu", "a.jsonl.conllu"} < set(contents("out"))
    assert "a.txt.conllu is the result of texts/a.txt" in caplog.text


def test_results_inside_the_input_folder_are_no_inputs(annotate):
    for output in "texts/out", "texts/out", "texts/other":
        assert "5 of 5 files" in annotate(output=output)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("texts", "name a folder as --output"),
        ("texts --output texts", "is or contains the input"),
        ("texts --output .", "is or contains the input"),
        ("texts --output texts/news", "holds some inputs"),
        ("texts --output texts/a.txt", "this is a file"),
        ("texts --output out --output-format csv", "conllu or parquet"),
        ("texts/a.txt --resume", "is for a folder"),
        ("texts/a.txt --output-format parquet", "--output is"),
        ("texts/a.txt --output a.parquet", "extra parquet: pip install pyarrow"),
        ("texts/a.txt --scheduler 127.0.0.1:1", "extra dask: pip install"),
    ],
)
def test_what_cannot_work_is_refused_at_once(arguments, message, monkeypatch):
    for module in "pyarrow", "distributed":
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=message):
        invoke("annotate", MODEL, *arguments.split())


def test_two_jobs_cannot_share_an_output(annotate, texts):
    with open_ledger(Path("out"), texts), pytest.raises(InputError, match="another job"):
        annotate()
    annotate()
    with pytest.raises(InputError, match="holds the results of"):
        invoke("annotate", MODEL, texts / "news", "--output", "out")


def test_parquet_has_a_row_for_each_word_with_offsets_into_the_given_text(annotate, texts):
    cells = [unicodedata.normalize("NFD", f"  é 😀 한글 {TEXT}\r\nAnna sees Rome."), None, TEXT]
    pandas.DataFrame({"id": [5, 6, 7], "text": cells}).to_parquet(texts / "f.parquet")
    annotate("--output-format", "parquet", "--confidence")
    words = pandas.read_parquet("out")
    assert set(words.file) == {*FILES, "f.parquet"} and words.head_prob.max() <= 1
    originals = {("f.parquet", 1): cells[0], ("f.parquet", 3): TEXT, ("a.txt", 1): FILES["a.txt"]}
    for word in words[words.file.isin(["f.parquet", "a.txt"])].itertuples():
        stretch = originals[word.file, word.doc_number][word.start_char : word.end_char]
        assert unicodedata.normalize("NFC", stretch) == word.token
    assert set(words[words.file == "f.parquet"].doc_id) == {"5", "7"}

    invoke("annotate", MODEL, texts / "f.parquet", "--output", "f.conllu")
    invoke("annotate", MODEL, texts / "f.parquet", "--output", "f.parquet")
    rows = [line.split("\t") for line in Path("f.conllu").read_text("utf-8").splitlines()]
    expected = [(row[1], row[3], int(row[6]), "NER=" in row[9]) for row in rows if row[0].isdigit()]
    table = pyarrow.parquet.read_table("f.parquet").to_pylist()
    assert [
        (row["form"], row["upos"], row["head"], bool(row["entity"])) for row in table
    ] == expected


def test_a_cluster_gives_the_results_of_one_process_although_a_worker_is_killed(
    annotate, monkeypatch
):
    monkeypatch.setattr("spacy_lbag.jobs.prediction._BATCH_WORDS", 5)
    fill(Path("texts"), {"a.txt": "".join(f"{TEXT} {number}\n" for number in range(80))})
    annotate(output="alone")
    batches, killed = Annotator.batches, []

    def cache_statistics():
        from spacy_lbag.jobs.annotate.workers import _worker_pipeline

        return _worker_pipeline.cache_info()[:2]

    def kill_a_worker_in_the_large_file(annotator):
        for number, batch in enumerate(batches(annotator)):
            if number == 60:
                statistics = client.run(cache_statistics).values()
                assert [loads for _, loads in statistics] == [1, 1]
                killed.append(cluster.workers[0].pid)
                psutil.Process(killed[0]).kill()
            yield batch

    monkeypatch.setattr(Annotator, "batches", kill_a_worker_in_the_large_file)
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **settings) as cluster,
        Client(cluster) as client,
        # Dask would otherwise try for 30 seconds to fetch results from the dead worker.
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
    ):
        annotate("--scheduler", cluster.scheduler_address)
    assert killed and contents("out") == contents("alone")
