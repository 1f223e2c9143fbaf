"""The architecture's table of folders is kept to."""

import ast
import re

from .conftest import ROOT

PACKAGE = ROOT / "spacy_lbag"
FOLDERS = re.findall(r"^\| `(\w+)/`", (ROOT / "docs/architecture.md").read_text(), re.M)


def imports_of(path):
    """Yield the top-level names of what a module imports, inside the package or outside."""
    depth = len(path.relative_to(PACKAGE).parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (each.name.split(".")[0] for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and node.level in (0, depth):
            yield node.module.split(".")[0]


def test_a_folder_imports_only_from_those_above_it():
    assert sorted(FOLDERS) == sorted(path.parent.name for path in PACKAGE.glob("*/__init__.py"))
    faults = []
    for rank, folder in enumerate(FOLDERS):
        banned = FOLDERS[rank + 1 :] + ["spacy", "thinc"] * (rank < FOLDERS.index("adapters"))
        for path in (PACKAGE / folder).rglob("*.py"):
            faults += [(path.name, name) for name in imports_of(path) if name in banned]
    assert faults == []
