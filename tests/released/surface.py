"""What the installed spacy-lbag offers to programs, as plain data."""

import importlib
import inspect
import re
from importlib.metadata import distribution

import spacy
import typer
from spacy.tokens import Doc, Span, Token

from spacy_lbag.cli import app
from spacy_lbag.jobs.config import SHIPPED_CONFIGS, load_config


def signature_of(function):
    """Return each parameter's name, kind and default. A default of None stands for none."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (ValueError, TypeError):
        return []
    return [
        [each.name, each.kind.name, None if each.default is each.empty else _shown(each.default)]
        for each in parameters
    ]


def _shown(default):
    is_plain = default is None or isinstance(default, int | float | str | tuple)
    return repr(default) if is_plain else re.match(r"\w*", type(default).__name__)[0]


def resolve(path):
    module, _, names = path.partition(":")
    found = importlib.import_module(module)
    for name in filter(None, names.split(".")):
        found = getattr(found, name)
    return found


def names(paths):
    """Return the signatures of these objects, and of the members that our own classes give them."""
    result = {}
    for path in paths:
        found = resolve(path)
        result[path] = signature_of(found) if callable(found) else []
        for owner in found.__mro__ if inspect.isclass(found) else ():
            for name in vars(owner) if owner.__module__.startswith("spacy_lbag") else ():
                if not name.startswith("_") and hasattr(found, name):
                    member = getattr(found, name)
                    result[f"{path}.{name}"] = signature_of(member) if callable(member) else []
    return result


def flags():
    """Return each command's arguments, and then its options, with their defaults."""
    return {
        name: {
            flag: [
                each.required,
                bool(each.multiple or each.nargs != 1),
                None if each.required else str(each.default),
            ]
            for place, each in enumerate(command.params)
            for flag in (each.opts if each.opts[0].startswith("-") else [f"argument {place}"])
        }
        for name, command in typer.main.get_command(app).commands.items()
    }


def entry_points():
    return {
        f"{each.group}:{each.name}": signature_of(each.load())
        for each in distribution("spacy-lbag").entry_points
    }


def dotted(tree, prefix=""):
    """Yield the keys of nested settings, or of JSON."""
    for key, value in tree.items() if isinstance(tree, dict) else ():
        yield prefix + key
        for item in value if isinstance(value, list) else [value]:
            yield from dotted(item, f"{prefix}{key}.")


def config_keys():
    """A partial config counts as laid over the defaults."""
    every = sorted(path.stem for path in SHIPPED_CONFIGS.glob("*.cfg"))
    defaults = set(dotted(load_config(["parser"], None, {})))
    keys = {name: set(dotted(load_config(["parser", name], None, {}))) for name in every}
    return {
        name: sorted(found - defaults if name != "parser" else found)
        for name, found in keys.items()
    }


def extensions():
    spacy.blank("xx")
    from spacy.tokens.underscore import Underscore

    known = Underscore.doc_extensions, Underscore.span_extensions, Underscore.token_extensions
    owners = zip((Doc, Span, Token), known, strict=True)
    return sorted(f"{owner.__name__}._.{name}" for owner, found in owners for name in found)
