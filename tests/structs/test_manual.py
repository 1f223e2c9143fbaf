import re

from ..conftest import ROOT


def test_the_manuals_example_runs():
    page = (ROOT / "docs/python.md").read_text("utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.S)
    (program,) = (block for block in blocks if "spacy_lbag.structs" in block)
    names = {}
    exec(program, names)
    assert names["completed"][1].tolist() == [0, 2, 0, 2, 0]
    assert not ((names["tags"][:, 0, :-1] == 0) & (names["tags"][:, 0, 1:] == 1)).any()
