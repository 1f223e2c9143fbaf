import functools
import hashlib
import http.server
import json
import shlex
import sys
import threading
import tomllib
from unittest.mock import MagicMock

import pytest

from scripts import fetch, pretrain, raw
from scripts.download import download
from scripts.grid import fetch_missing
from scripts.wikipedia import DUMP, fetch_wikipedia
from spacy_lbag.cli import process
from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.doc.packages import pipeline_folder
from spacy_lbag.errors import InputError

from ..conftest import ROOT

pytestmark = pytest.mark.slow

CHECKSUM = hashlib.sha256(b"data").hexdigest()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A web server on the loopback address, with one good file and one corrupt one."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "good").write_bytes(b"data")
    (tmp_path / "corrupt").write_bytes(b"dat")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_damaged_copy_is_fetched_again(mirror, tmp_path):
    path = download("good", CHECKSUM, tmp_path / "cache", mirror)
    path.write_bytes(b"damaged")
    assert download("good", CHECKSUM, tmp_path / "cache", mirror).read_bytes() == b"data"


@pytest.mark.parametrize(
    ("name", "message"), [("corrupt", "is corrupt"), ("missing", "failed.*404")]
)
def test_a_bad_download_is_an_error_and_leaves_nothing(mirror, tmp_path, name, message):
    with pytest.raises(InputError, match=f"/{name}: the download {message}"):
        download(name, CHECKSUM, tmp_path / "cache", mirror)
    assert not any((tmp_path / "cache").iterdir())


@pytest.mark.parametrize("corpus", tomllib.loads((ROOT / "assets/corpora.toml").read_text("utf-8")))
def test_every_corpus_matches_its_checksums(corpora, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(fetch, "DOWNLOADS", tmp_path / "downloads")
    fetch.main(corpus, tmp_path / "corpus", train_size=100, mirror=str(corpora))
    assert len(list(DataFile.inspect(tmp_path / "corpus/train.conll").sentences())) == 100


def test_own_files_are_split_and_raw_text_gets_their_words(data, write, tmp_path):
    folder = tmp_path / "corpus"
    fetch.main(str(data / "train.conllu"), folder, size="base")
    files = [DataFile.inspect(folder / f"{part}.conll") for part in ("train", "dev")]
    assert [len(list(file.sentences())) for file in files] == [108, 12]
    assert 'size = "base"' in (folder / "settings.cfg").read_text()
    for text, expected in ("Go del hill. Now!", "Go de el hill .\nNow !\n"), ("New.", "New .\n"):
        raw.main(folder, str(write(text)))
        assert (folder / "raw.txt").read_text() == expected

    with pytest.raises(InputError, match="keep your files elsewhere"):
        fetch.main(str(folder / "train.conll"), folder)
    with pytest.raises(InputError, match="keep your files elsewhere"):
        raw.main(folder, str(folder / "raw.txt"))


def test_a_trained_pipeline_stands_in_for_pre_training_until_it_is_unset(
    data, parser_path, tmp_path
):
    folder, output = tmp_path / "corpus", tmp_path / "pretrained"
    fetch.main(str(data / "train.conllu"), folder, start=str(parser_path))
    pretrain.main(folder, output)
    assert pipeline_folder(output) == output
    fetch.main(str(data / "train.conllu"), folder, start="none")
    raw.main(folder, str(data / "raw.txt"))
    with pytest.raises(SystemExit, match="0"):
        pretrain.main(folder, output, minutes="0.001")
    assert pipeline_folder(output) is None and (output / "encoder.safetensors").is_file()
    with pytest.raises(InputError, match="no such pipeline"):
        fetch.main("sample", folder, start="xx_missing")


def test_wikipedia_is_streamed_until_there_is_enough(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    pytest.importorskip("datasets", reason="needs the wikipedia extra")
    dataset = tmp_path / "dataset"
    dataset.mkdir()
    (dataset / "README.md").write_text(
        f"---\nconfigs:\n- config_name: '{DUMP}.fi'\n  data_files: articles.jsonl\n---\n"
    )
    paragraph = "Tämä on pitkä kappale. " * 5
    article = json.dumps({"text": f"Otsikko\n\n{paragraph}"})
    (dataset / "articles.jsonl").write_text(f"{article}\n" * 10)
    path = fetch_wikipedia("fi", 30, tmp_path, str(dataset))
    assert path.read_text("utf-8").splitlines() == [paragraph] * 2
    with pytest.raises(InputError, match=rf"{DUMP}\.sv failed"):
        fetch_wikipedia("sv", 30, tmp_path, str(dataset))


def test_a_grids_open_files_are_fetched_and_checked(data, write, tmp_path, mirror):
    (tmp_path / "owner").mkdir()
    write((data / "train.conllu").read_text(), "owner/train.conllu")
    write("1\tone\tcolumn\tshort\n", "owner/dev.conllu")
    settings = 'corpus = "github/owner/{part}.conllu"\nvectors = "own/words.vec"'
    file = write(f"[settings]\n{settings}\n[axes]\nsteps = [1]\n", "grid.toml")
    with pytest.raises(InputError, match=r"dev.conllu:1: expected 10 columns"):
        fetch_missing(file, tmp_path / "data", mirror)
    write((data / "dev.conllu").read_text(), "owner/dev.conllu")
    fetch_missing(file, tmp_path / "data", mirror)
    names = sorted(path.name for path in (tmp_path / "data").rglob("*.*"))
    assert names == ["dev.conllu", "dev.conllu.faulty", "train.conllu"]


def test_a_steps_arguments_lose_the_quotes_that_windows_leaves_on(monkeypatch):
    command = 'fetch "my file" --dev "" --set a="b"'
    monkeypatch.setattr("sys.argv", shlex.split(command, posix=False))
    monkeypatch.setattr("sys.platform", "win32")
    monkeypatch.setattr(process, "logging", MagicMock())
    process.run(lambda: None)
    assert sys.argv == ["fetch", "my file", "--dev", "", "--set", 'a="b"']
