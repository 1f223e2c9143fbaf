"""The pre-trainings and trainings that a grid's runs need. Runs that agree share them."""

import hashlib
import json
import math
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from ...storage.files import write_bytes
from ...storage.versions import VERSIONS, check_version
from .grid import Grid, Run
from .settings import FILE_KEYS, Settings

JOB_FILE, COST_FILE, LOG_FILE, ERROR_FILE = "job.json", "cpu-seconds", "output.log", "error.txt"
MODEL, SAMPLE = "model", "train.conll"
_PRETRAINING_KEYS = (
    *("pretraining.", "lbag.pretraining.", "lbag.count_vectors"),
    *("components.encoder.", "nlp.tokenizer.", "nlp.lang"),
)


@dataclass
class Job:
    """One pre-training or training, in a folder. ``inputs`` are all that its result depends on."""

    folder: Path
    name: str
    inputs: dict[str, Any]
    pretraining: "Job | None" = None
    predictions: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    """Each output file's name, with the file to annotate and the decoder."""

    @property
    def is_done(self) -> bool:
        names = self.predictions or ["encoder.safetensors"]
        return all((self.folder / name).exists() for name in names)

    @property
    def error(self) -> str | None:
        """Why the last attempt failed."""
        path = self.folder / ERROR_FILE
        return path.read_text("utf-8") if path.exists() else None

    @property
    def cpu_minutes(self) -> float | None:
        """The CPU time of all attempts, apart from any that was killed outright."""
        path = self.folder / COST_FILE
        return sum(map(float, path.read_bytes().split())) / 60 if path.exists() else None

    def input_files(self) -> list[Path]:
        """Return the paths that the job and its pre-training read.

        An input that is not an absolute path is the name of a config or a model.
        """
        names = [name for key in FILE_KEYS for name in self.inputs.get(key, ())]
        paths = map(Path, [*names, *(scored for scored, _ in self.predictions.values())])
        earlier = self.pretraining.input_files() if self.pretraining else []
        return [*earlier, *(path for path in paths if path.is_absolute())]

    def missing_files(self) -> list[Path]:
        return [path for path in self.input_files() if not path.exists()]

    def save(self) -> None:
        content = {"version": VERSIONS["experiment's job"], **asdict(self)}
        content["pretraining"] = self.pretraining and self.pretraining.folder.name
        del content["folder"]
        write_bytes(self.folder / JOB_FILE, json.dumps(content, indent=1).encode())

    @classmethod
    def load(cls, folder: Path) -> "Job":
        content = json.loads((folder / JOB_FILE).read_bytes())
        check_version("experiment's job", content.pop("version"), folder / JOB_FILE)
        if name := content["pretraining"]:
            content["pretraining"] = cls.load(folder.parents[1] / "encoders" / name)
        return cls(folder, **content)


class Plan:
    """A grid's jobs under ``output``. A job's folder is named by its inputs' content."""

    def __init__(
        self, grid: Grid, output: Path, digest: Callable[[Path], str] | None = None
    ) -> None:
        self.grid, self.output = grid, output
        self._jobs: dict[Path, Job] = {}
        self._digest = digest or cache(_digest)
        self.runs = [(run, self._training(run)) for run in grid.runs if grid.parts_of(run)]

    @property
    def pretrainings(self) -> list[Job]:
        return [job for job in self._jobs.values() if not job.predictions]

    @property
    def trainings(self) -> list[Job]:
        return [job for job in self._jobs.values() if job.predictions]

    def gold(self, run: Run, part: str) -> Path:
        """Return the gold file of a run's ``dev`` or ``test`` part."""
        return Path(self._paths(run.settings.files_of(part))[0])

    def prediction(self, run: Run, job: Job, part: str) -> Path:
        """Return the file that holds a run's output for that part."""
        scored = self._digest(self.gold(run, part))[:8]
        return job.folder / f"{part}-{scored}-{run.settings.decoder or 'default'}.conll"

    def _training(self, run: Run) -> Job:
        settings, pretraining = run.settings, self._pretraining(run)
        inputs = {
            **self._start(settings),
            "train": self._paths(settings.files_of("train")),
            "dev": self._paths(settings.files_of("dev")),
            "drop_labels": settings.drop_labels,
            "train_size": settings.train_size,
            "sample_seed": settings.seed if settings.sample_seed is None else settings.sample_seed,
            "raw": self._paths(settings.raw) if settings.train_on_raw else [],
            "set": settings.set,
            "steps": settings.steps,
            "seed": settings.seed,
        }
        if pretraining:
            inputs |= {"encoder": [], "vectors": []}
        corpus = Path(settings.files_of("train")[0]).name.partition(".")[0]
        stem = f"{corpus}-{settings.train_size or 'all'}-seed{settings.seed}"
        labels = {axis: label for axis, label in run.labels.items() if axis != "decoder"}
        job = self._job("runs", stem, Run(labels, settings).name, inputs, pretraining)
        for part in self.grid.parts_of(run):
            scored = str(self.gold(run, part))
            job.predictions[self.prediction(run, job, part).name] = scored, settings.decoder
        return job

    def _pretraining(self, run: Run) -> Job | None:
        settings = run.settings
        if settings.objective is None:
            return None
        changes = {
            key: value for key, value in settings.set.items() if key.startswith(_PRETRAINING_KEYS)
        }
        name = f"{settings.objective} on {', '.join(settings.raw)}"
        if (size := settings.bag_range) and settings.objective in ("lbag", "hybrid"):
            changes["pretraining.objective.max_bag_size"] = None if size == math.inf else int(size)
            name += f", bag range {size:g}"
        inputs = {
            **self._start(settings),
            "raw": self._paths(settings.raw),
            "cut_like": self._paths(settings.cut_like),
            "objective": settings.objective,
            "set": changes,
            "steps": settings.pretraining_steps,
        }
        return self._job("encoders", settings.objective, name, inputs, None)

    def _start(self, settings: Settings) -> dict[str, Any]:
        config, encoder = settings.config, settings.encoder
        if config and config.endswith(".cfg"):
            config = str((self.grid.path.parent / config).resolve())
        is_named = encoder and encoder.startswith("hf:")
        return {
            "config": [config] if config else [],
            "encoder": [encoder] if is_named else self._paths(encoder),
            "vectors": self._paths(settings.vectors),
            "lang": settings.lang,
        }

    def _paths(self, names: list[str] | str | None) -> list[str]:
        names = [names] if isinstance(names, str) else names or []
        return [str((self.grid.data / Path(name).expanduser()).resolve()) for name in names if name]

    def _job(self, kind: str, stem: str, name: str, inputs: dict, pretraining: Job | None) -> Job:
        content = {key: value for key, value in inputs.items() if value not in (None, [], {})}
        for key in content.keys() & FILE_KEYS:
            content[key] = [self._digest(Path(file)) for file in content[key]]
        text = json.dumps([content, pretraining and pretraining.folder.name], sort_keys=True)
        stem = re.sub(r"[^\w-]", "_", stem)
        folder = self.output / kind / f"{stem}-{hashlib.sha256(text.encode()).hexdigest()[:10]}"
        return self._jobs.setdefault(folder, Job(folder, name, inputs, pretraining))

    def missing_files(self) -> list[Path]:
        return list(dict.fromkeys(path for job in self.trainings for path in job.missing_files()))

    def without_missing(self) -> "Plan":
        """Return the plan of those runs that have all their files."""
        runs = [run for run, job in self.runs if not job.missing_files()]
        return self.of(replace(self.grid, runs=runs))

    def of(self, grid: Grid) -> "Plan":
        """Return the plan for a part of the grid, without reading its files again."""
        return Plan(grid, self.output, self._digest)


def _digest(path: Path) -> str:
    """Return a hash of a file's or a folder's content, or else of the name itself."""
    digest = hashlib.sha256()
    if not path.is_absolute() or not path.exists():
        return hashlib.sha256(str(path).encode()).hexdigest()
    for member in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if member.is_file():
            with member.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
