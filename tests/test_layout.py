"""The architecture's table of folders is kept to."""

import ast
import re
from importlib.util import resolve_name

from .conftest import ROOT

PACKAGE = ROOT / "spacy_lbag"
FOLDERS = re.findall(r"^\| `(\w+)/`", (ROOT / "docs/architecture.md").read_text("utf-8"), re.M)


def imports_of(path):
    """Yield the folders of the package, and the other libraries, that a module imports."""
    package = ".".join(path.parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = ""
            if isinstance(node, ast.ImportFrom):
                start = resolve_name("." * node.level + (node.module or ""), package) + "."
            for alias in node.names:
                yield (start + alias.name).removeprefix("spacy_lbag.").split(".")[0]


def test_a_folder_imports_only_from_those_below_it():
    assert sorted(FOLDERS) == sorted(path.parent.name for path in PACKAGE.glob("*/__init__.py"))
    faults = []
    for rank, folder in enumerate(FOLDERS):
        banned = FOLDERS[:rank]
        if rank > FOLDERS.index("doc"):
            banned += ["spacy", "thinc"]
        if rank > FOLDERS.index("structs"):
            banned += ["torch"]
        for path in (PACKAGE / folder).rglob("*.py"):
            faults += [(folder, path.name, name) for name in imports_of(path) if name in banned]
    assert faults == []
