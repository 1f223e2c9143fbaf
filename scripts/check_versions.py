"""Run the quick tests at both ends of the declared ranges: ``make check-versions``."""

import configparser
import subprocess
import sys
import tempfile
from pathlib import Path

import typer
from packaging.requirements import Requirement

_ROOT = Path(__file__).parents[1]
_QUICK_TESTS = [
    *(
        "tests/corpus",
        "tests/text",
        "tests/doc",
        "tests/nn",
        "tests/runtime",
        "tests/structs/test_losses.py",
    ),
    *("tests/cli/test_commands.py", "tests/jobs/test_subwords.py"),
    *("tests/evaluation/test_analysis.py", "tests/released/test_stored_files.py"),
    "tests/project/test_shipped_pipeline.py",
]


def lowest_versions() -> list[str]:
    """Return a pin for each package that is required, or that a Hugging Face encoder needs."""
    (setup := configparser.ConfigParser()).read(_ROOT / "setup.cfg")
    lines = setup["options"]["install_requires"].split()
    extra = setup["options.extras_require"]["transformers"].split()
    return [
        f"{requirement.name}=={bound.version}"
        for requirement in map(Requirement, lines + [each for each in extra if "spacy" not in each])
        for bound in requirement.specifier
        if bound.operator == ">="
    ]


def main(newest_python: str) -> None:
    failed = []
    for name, python, pins in (
        ("lowest", sys.executable, lowest_versions()),
        ("newest", newest_python, []),
    ):
        with tempfile.TemporaryDirectory() as folder:
            interpreter = str(
                Path(folder) / ("Scripts" if sys.platform == "win32" else "bin") / "python"
            )
            commands = (
                [python, "-m", "venv", folder],
                [
                    interpreter,
                    "-m",
                    "pip",
                    "install",
                    "--quiet",
                    "--no-compile",
                    "-e",
                    ".[test]",
                    *pins,
                ],
                [interpreter, "-m", "pytest", "--quiet", "--tb=short", *_QUICK_TESTS],
            )
            if any(subprocess.run(each, cwd=_ROOT).returncode for each in commands):
                failed.append(name)
    sys.exit(f"Failed on the {' and the '.join(failed)} versions" if failed else 0)


if __name__ == "__main__":
    typer.run(main)
