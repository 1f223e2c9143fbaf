import os
import shutil
import subprocess
import sys
import tempfile

import pytest
from numba.core.caching import IndexDataCacheFile

from spacy_lbag.kernels import compiling as cache
from spacy_lbag.kernels.cache_folders import cache_folders
from spacy_lbag.kernels.compiling import kernel

from ..conftest import ROOT

pytestmark = pytest.mark.slow

PROGRAM = """
import torch
from spacy_lbag.structs import DependencyTree
from spacy_lbag.kernels import nonprojective
assert DependencyTree(torch.tensor([[[0, 0, 0], [0, 0, 9], [9, 0, 0.0]]]), [2]).argmax[0, 1] == 2
print(nonprojective.__file__, len(nonprojective.find_best_trees.stats.cache_hits))
"""


def test_kernels_compile_once_even_beside_a_read_only_package(tmp_path):
    package = tmp_path / "spacy_lbag"
    shutil.copytree(ROOT / "spacy_lbag", package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the cache folder's place stops even a superuser from writing there.
    (package / "kernels/__pycache__").touch()

    def cache_hits(home):
        environment = {**os.environ, "HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
        environment |= {"TMPDIR": str(tmp_path)}
        environment.pop("NUMBA_CACHE_DIR", None)
        command = [sys.executable, "-c", PROGRAM]
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, text=True, capture_output=True
        )
        assert result.stdout.startswith(str(package)), result.stderr
        return int(result.stdout.split()[-1]), result.stderr.count("NUMBA_CACHE_DIR")

    assert [cache_hits(tmp_path), cache_hits(tmp_path)] == [(0, 0), (1, 0)]
    for index in (tmp_path / "cache").rglob("*.nbi"):
        index.write_bytes(b"")
    assert [cache_hits(tmp_path), cache_hits(tmp_path)] == [(0, 1), (1, 0)]
    for code in (tmp_path / "cache").rglob("*.nbc"):
        content = code.read_bytes()
        code.write_bytes(content[:1024] + bytes(512) + content[1536:])
    assert [cache_hits(tmp_path), cache_hits(tmp_path)] == [(0, 1), (1, 0)]
    no_home = package / "__init__.py"
    assert [cache_hits(no_home), cache_hits(no_home)] == [(0, 0), (1, 0)]


def test_a_cache_that_cannot_be_written_is_still_read(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "cache_folders", lambda *_: [tmp_path])
    assert kernel(toy_kernel)(1) == 2

    def read_only(*_, **__):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr(tempfile, "TemporaryFile", read_only)
    monkeypatch.setattr(IndexDataCacheFile, "save", read_only)
    again = kernel(toy_kernel)
    assert again(1) == 2 and len(again.stats.cache_hits) == 1


def test_a_temporary_folder_that_others_can_write_to_is_not_used(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "gettempdir", lambda: str(tmp_path))
    *_, private = cache_folders()
    assert private.parent == tmp_path
    private.chmod(0o777)
    assert private not in [*cache_folders()]
    private.rmdir()
    (tmp_path / "elsewhere").mkdir(0o700)
    private.symlink_to(tmp_path / "elsewhere")
    assert private not in [*cache_folders()]


def test_a_full_disk_stops_no_kernel(monkeypatch, caplog, tmp_path):
    def no_space(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "save", no_space)
    monkeypatch.setattr(cache, "cache_folders", lambda *_: [tmp_path])
    monkeypatch.setattr(cache, "_reason", "")
    assert kernel(toy_kernel)(1) == kernel(toy_kernel)(1.0) == 2
    assert caplog.text.count("NUMBA_CACHE_DIR") == 1


def toy_kernel(number):
    return number + 1
