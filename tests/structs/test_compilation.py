import os
import shutil
import subprocess
import sys

from ..conftest import ROOT

PROGRAM = """
import torch
from spacy_lbag.structs import DependencyTree
from spacy_lbag.structs.kernels import nonprojective
assert DependencyTree(torch.tensor([[[0, 0, 0], [0, 0, 9], [9, 0, 0.0]]]), [2]).argmax[0, 1] == 2
print(nonprojective.__file__, len(nonprojective.best.stats.cache_hits))
"""


def test_kernels_compile_once_even_beside_a_read_only_package(tmp_path):
    package = tmp_path / "spacy_lbag"
    shutil.copytree(ROOT / "spacy_lbag", package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the cache folder's place stops even a superuser from writing there.
    (package / "structs/kernels/__pycache__").touch()

    def cache_hits(home):
        environment = {**os.environ, "HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
        environment.pop("NUMBA_CACHE_DIR", None)
        command = [sys.executable, "-c", PROGRAM]
        output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        assert output.startswith(str(package))
        return int(output.split()[-1])

    assert [cache_hits(tmp_path), cache_hits(tmp_path)] == [0, 1]
    assert cache_hits(package / "__init__.py") == 0
