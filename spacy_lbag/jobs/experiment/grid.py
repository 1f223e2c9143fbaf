"""Reading a grid's file into its runs, and refusing one that has any fault."""

import difflib
import hashlib
import json
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from ...errors import InputError
from ...evaluation.protocol import METRICS, Protocol
from .settings import (
    FILE_KEYS,
    GridFile,
    Part,
    Settings,
    Table,
    View,
    fault_at,
    most_telling,
    read_toml,
)

SEED = "seed"
"""The axis that tables average over."""

_LOSS = "components.parser.model.loss"
_Model = TypeVar("_Model", bound=BaseModel)


class Run(NamedTuple):
    """One combination of the axes' values, and the settings that it gives."""

    labels: dict[str, str]  # by axis
    settings: Settings

    @property
    def name(self) -> str:
        return ", ".join(f"{axis} {label}" for axis, label in self.labels.items()) or "the run"

    @property
    def protocol(self) -> Protocol:
        return Protocol(self.settings.subtypes, self.settings.punctuation)

    def is_among(self, wanted: Mapping[str, Any]) -> bool:
        """Say whether on each of these axes the run has the value, or one of the values."""
        return all(self.labels[axis] in _labels(values) for axis, values in wanted.items())


@dataclass(frozen=True)
class Grid:
    """A grid's file, checked and expanded into its runs."""

    path: Path
    name: str
    title: str
    data: Path
    runs: list[Run]
    tables: list[Table]
    analyses: list[View]
    overrides: Mapping[str, Any]
    """What ``--set`` changes in every run."""

    def parts_of(self, run: Run) -> list[Part]:
        """Return the data that a run is scored on: only what a table or an analysis shows."""
        views = [*self.tables, *self.analyses]
        return sorted({view.part for view in views if run.is_among(view.only)})

    def fault(self, cause: str, word: object = None) -> InputError:
        """Return an error that points at the ``--set`` with this word, or else at the file."""
        for key, value in self.overrides.items():
            if word is not None and word in (key.rpartition(".")[2], value):
                return InputError(f"--set {key}: {cause}")
        return fault_at(self.path, cause, word)

    def only(self, choices: Sequence[str]) -> "Grid":
        """Return the grid of the runs that ``AXIS=LABEL,LABEL`` choose, on each axis named."""
        wanted: dict[str, list[str]] = {}
        for choice in choices:
            axis, equals, listed = choice.partition("=")
            if not equals:
                raise InputError(f"--only takes AXIS=LABEL, not {choice!r}")
            if axis not in (axes := self.runs[0].labels):
                raise InputError(f"--only: {unknown(axis, axes, 'axis')}")
            known = dict.fromkeys(run.labels[axis] for run in self.runs)
            for label in [listed] if listed in known else map(str.strip, listed.split(",")):
                if label == "inf" and label not in known:
                    label = label_of(math.inf)
                if label not in known:
                    raise InputError(f"--only: {unknown(label, known, f'value of {axis}')}")
                wanted.setdefault(axis, []).append(label)
        runs = [run for run in self.runs if run.is_among(wanted)]
        if not any(map(self.parts_of, runs)):
            raise InputError("--only chooses only runs that the grid skips, or shows in no table")
        return replace(self, runs=runs)


def label_of(value: object) -> str:
    """Return an axis's value as tables show it."""
    if isinstance(value, list):
        return " + ".join(map(label_of, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "∞" if value == math.inf else str(value)


def load_grid(
    path: Path, data: Path | None = None, overrides: Mapping[str, Any] | None = None
) -> Grid:
    """Read and check a grid. ``data`` is where its files lie, in place of the folder it names.

    ``overrides`` change every run. They also change the grid's name, so that its tables do not
    replace those of the grid as it is written.
    """
    overrides = overrides or {}
    file = _validated(GridFile, read_toml(path), path)
    axes = {name: _variants(name, values, path) for name, values in file.axes.items()}
    views: list[View] = [*file.tables, *file.analyses]
    for wanted in *file.skip, *(view.only for view in views):
        for axis, values in wanted.items():
            _require_known([axis], axes, "axis", path)
            _require_known(_labels(values), axes[axis], f"value of {axis}", path)
    runs = [*_runs(file, axes, _overriding_layer(overrides, file), path)]
    runs = [run for run in runs if not any(map(run.is_among, file.skip))]
    if not runs:
        raise fault_at(path, "every run is skipped", "skip")
    for view in views:
        _check_view(view, axes, runs, path)
    tables = file.tables if views else [_default_table(axes, path)]
    name, title = file.name or path.stem, file.title
    if overrides:
        changes = ", ".join(f"{key}={json.dumps(overrides[key])}" for key in sorted(overrides))
        name += f"-{hashlib.sha256(changes.encode()).hexdigest()[:8]}"
        title += f" ({changes})"
    return Grid(
        path,
        name,
        title,
        data or path.parent / Path(file.data).expanduser(),
        runs,
        tables,
        file.analyses,
        overrides,
    )


def _overriding_layer(overrides: Mapping[str, Any], file: GridFile) -> dict[str, Any]:
    """Return ``--set`` as a run's settings. A key with a dot in it belongs to the config."""
    layer: dict[str, Any] = {"set": {}}
    known = [name for name in Settings.model_fields if name != "set"]
    for key, value in overrides.items():
        if "." in key:
            layer["set"][key.removeprefix("set.")] = value
        elif key not in known:
            raise InputError(f"--set: {unknown(key, known, 'setting of a grid')}")
        elif key in file.axes:
            raise InputError(f"--set: {key} is an axis of the grid; choose its values with --only")
        else:
            layer[key] = math.inf if (key, value) == ("bag_range", "inf") else value
    try:
        Settings.model_validate(layer)
    except ValidationError as error:
        fault = most_telling(error)
        raise InputError(f"--set {fault['loc'][0]}: {fault['msg']}") from None
    return layer


def _variants(axis: str, values: list | dict, path: Path) -> dict[str, dict[str, Any]]:
    """Return each label's settings."""
    if not values:
        raise fault_at(path, f"the axis {axis} is empty", axis)
    if isinstance(values, dict):
        return values
    _require_known([axis], Settings.model_fields, "setting", path)
    variants = {label_of(value): {axis: value} for value in values}
    if len(variants) < len(values):
        raise fault_at(path, f"the axis {axis} has a value twice", axis)
    return variants


def _runs(
    file: GridFile, axes: Mapping[str, dict[str, dict]], last_layer: dict[str, Any], path: Path
) -> Iterator[Run]:
    for labels in product(*axes.values()):
        layers = [
            file.settings,
            *(axes[axis][label] for axis, label in zip(axes, labels, strict=True)),
            last_layer,
        ]
        merged: dict[str, Any] = {}
        for layer in layers:
            settings = _validated(Settings, layer, path)
            changes = dict(_dotted(settings.set)) | (
                {_LOSS: settings.loss} if settings.loss else {}
            )
            if settings.corpus:
                merged = {key: merged[key] for key in merged.keys() - {"train", "dev", "test"}}
            merged |= {**layer, "set": {**merged.get("set", {}), **changes}}
        merged |= {
            key: _in_language(merged[key], merged.get("lang")) for key in merged.keys() & FILE_KEYS
        }
        yield Run(dict(zip(axes, labels, strict=True)), _validated(Settings, merged, path))


def _in_language(names: str | list[str], lang: str | None) -> str | list[str]:
    if isinstance(names, list):
        return [str(_in_language(name, lang)) for name in names]
    return names.replace("{lang}", lang) if lang else names


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield a table's values by dotted keys, since TOML reads ``a.b = 1`` as nested tables."""
    for key, value in table.items():
        if isinstance(value, dict) and "." not in key:
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _check_view(view: View, axes: Mapping[str, dict], runs: list[Run], path: Path) -> None:
    across = [axis for axis in axes if axis != SEED]
    _require_known([view.columns], across, "axis to lay across", path)
    if not any(run.is_among(view.only) for run in runs):
        raise fault_at(path, f"{view.title!r} would show no run", view.title)
    if isinstance(view, Table):
        _require_known(view.metrics, METRICS, "metric", path)
        if view.along:
            _require_known([view.along], set(across) - {view.columns}, "axis to plot along", path)
        if view.baseline is not None:
            _require_known(_labels(view.baseline), axes[view.columns], "baseline", path)
        elif view.plot == "gains":
            raise fault_at(path, "a plot of gains needs a baseline", "gains")


def _default_table(axes: Mapping[str, dict], path: Path) -> Table:
    across = [axis for axis in axes if axis != SEED]
    if not across:
        raise fault_at(path, "a grid needs an axis other than seed", "axes")
    first = next(iter(axes[across[0]]))
    return Table(title="Results", columns=across[0], baseline=first)


def _labels(values: object) -> list[str]:
    return [label_of(value) for value in (values if isinstance(values, list) else [values])]


def _require_known(names: Iterable[str], known: Collection[str], kind: str, path: Path) -> None:
    for name in names:
        if name not in known:
            raise fault_at(path, unknown(name, known, kind), name)


def unknown(name: str, known: Collection[str], kind: str) -> str:
    """Return the message for an unknown name, with the closest known one as a hint."""
    close = difflib.get_close_matches(name, known, 1)
    hint = f"did you mean {close[0]!r}?" if close else f"there are: {', '.join(known) or 'none'}"
    return f"{name!r} is no {kind}; {hint}"


def _validated(model: type[_Model], content: Mapping[str, Any], path: Path) -> _Model:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        fault = most_telling(error)
        keys = [part for part in fault["loc"] if isinstance(part, str) and part.isidentifier()]
        if fault["type"] == "extra_forbidden":
            inner = {"tables": Table, "analyses": View}.get(str(fault["loc"][0]), model)
            name = str(fault["loc"][-1])
            raise fault_at(path, unknown(name, inner.model_fields, "key here"), name) from None
        if keys[0] == "axes":
            cause = "an axis is a list of values, or a table of names with their settings"
            raise fault_at(path, cause, keys[-1]) from None
        hint = ""
        if fault["type"] == "list_type" and model is GridFile:
            hint = f"; start each with [[{keys[0]}]]"
        raise fault_at(path, f"{keys[-1]}: {fault['msg']}{hint}", keys[-1]) from None
