import re

from ..conftest import ROOT


def test_the_manuals_example_runs():
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/structs.md").read_text(), re.S)
    names = {}
    exec(program, names)
    assert names["completed"][1].tolist() == [0, 2, 0, 2, 0]
    assert not ((names["tags"][:, 0, :-1] == 0) & (names["tags"][:, 0, 1:] == 1)).any()
