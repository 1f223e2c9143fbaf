"""Loading a trained pipeline for a job: on a device, and with a user's lemmas."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import spacy
from spacy.language import Language

from .. import __version__
from ..corpus.lemmas import NAME_THE_COLUMNS, Entry, read_dictionary
from ..corpus.reading import Reading
from ..corpus.sentence import Sentence
from ..doc.packages import follow_link
from ..errors import InputError, naming_missing_packages
from ..pipeline.layers.lemmas import Lemmatizer
from ..progress import activity
from ..storage.checksums import file_checksum
from .inputs import model_paths

_ENTRIES_TO_TRY = 100
_Lemmatize = Callable[[list[str]], Iterable[str | None]]


@activity("Loading the pipeline")
def load_pipeline(name: str | Path, gpu_id: int = -1, *, exclude: Sequence[str] = ()) -> Language:
    """Load a pipeline from a folder or an installed package."""
    use_device(gpu_id)
    if not Path(name).exists() and not spacy.util.is_package(str(name)):
        raise InputError("there is no such pipeline folder or installed package", name)
    try:
        return spacy.load(name, exclude=exclude)
    except (OSError, ValueError, KeyError, AttributeError, RuntimeError) as error:
        raise InputError(f"cannot load the pipeline: {error}", name) from None


class PipelineSource(NamedTuple):
    """What a process needs in order to load the same pipeline as another."""

    name: str
    lemmas: Path | None = None
    encoding: str | None = None  # of the lemmas

    def load(self, gpu_id: int = -1) -> Language:
        nlp = load_pipeline(self.name, gpu_id)
        if self.lemmas is not None:
            add_dictionary(nlp, self.lemmas, Reading(self.encoding))
        return nlp

    def absolute(self) -> "PipelineSource":
        """Return the source for a process that has another working directory."""
        name = self.name if spacy.util.is_package(self.name) else str(Path(self.name).absolute())
        return self._replace(name=name, lemmas=self.lemmas and self.lemmas.absolute())

    def checksum(self, nlp: Language) -> str:
        """Return a checksum of the loaded pipeline's files, the lemmas and our version."""
        parts = [*map(follow_link, model_paths(nlp.path)), *filter(None, [self.lemmas])]
        files = (path for part in parts for path in [part, *sorted(part.rglob("*"))])
        checksums = [file_checksum(path) for path in files if path.is_file()]
        return hashlib.sha256(" ".join([__version__, *checksums]).encode()).hexdigest()


def torch_device(gpu_id: int) -> Any:
    """Select a GPU, or the CPU for -1. Under ``torchrun`` each process takes the next GPU."""
    with naming_missing_packages():
        import torch

    from ..nn.devices import prepare
    from ..training.distributed import local_rank

    if gpu_id < 0:
        return torch.device("cpu")
    index = gpu_id + local_rank()
    if index >= torch.cuda.device_count():
        raise InputError(
            f"--gpu-id {gpu_id}: PyTorch {torch.__version__} sees no GPU number {index}"
        )
    torch.cuda.set_device(index)
    prepare(device := torch.device("cuda", index))
    return device


def use_device(gpu_id: int) -> None:
    """Make spaCy build its models on this GPU. For -1, do nothing."""
    if gpu_id >= 0:
        index = torch_device(gpu_id).index
        try:
            spacy.require_gpu(index)
        except (ValueError, RuntimeError) as error:
            raise InputError(
                f"--gpu-id needs CuPy, from the cuda12x or cuda13x extra: {error}"
            ) from None


def add_dictionary(
    nlp: Language, path: Path, reading: Reading, treebank: Sequence[Sentence] | None = None
) -> None:
    """Give a file's lemmas to the pipeline's lemmatizer, unless the file has faults.

    If the file has no header, the pipeline's lemmas show whether its columns are swapped. For a
    pipeline that is not trained yet, the lemmas of the ``treebank`` do.
    """
    pipes = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, Lemmatizer)]
    if not pipes:
        raise InputError("the pipeline has no lbag_lemmatizer to take these lemmas", path, 1)
    entries, has_header = read_dictionary(path, reading)
    if not has_header:
        lemmatize = partial(_predicted, nlp) if treebank is None else partial(_attested, treebank)
        _refuse_swapped(entries, lemmatize, path)
    for entry in entries:
        pipes[-1].add_lemmas({entry.form: entry.lemma}, entry.upos)


def _predicted(nlp: Language, forms: list[str]) -> Iterable[str | None]:
    return (doc[0].lemma_ if len(doc) == 1 else None for doc in nlp.pipe(forms))


def _attested(treebank: Sequence[Sentence], forms: list[str]) -> Iterable[str | None]:
    lemmas = {word.form: word.lemma for sentence in treebank for word in sentence.words}
    return map(lemmas.get, forms)


def _refuse_swapped(entries: Sequence[Entry], lemmatize: _Lemmatize, path: Path) -> None:
    """Raise if the first column has the second's lemmas far more often than the other way round."""
    inflected = [entry for entry in entries if entry.form.lower() != entry.lemma.lower()]
    sample = inflected[:: 1 + len(inflected) // _ENTRIES_TO_TRY]
    of_forms = lemmatize([entry.form for entry in sample])
    of_lemmas = lemmatize([entry.lemma for entry in sample])
    agreeing = sum(entry.lemma == found for entry, found in zip(sample, of_forms, strict=True))
    swapped = [entry for entry, found in zip(sample, of_lemmas, strict=True) if entry.form == found]
    if len(swapped) > 2 * agreeing and 4 * len(swapped) >= len(sample):
        first = swapped[0]
        cause = (
            f"the columns seem to be swapped, since {first.form!r} is the lemma of "
            f"{first.lemma!r}; {NAME_THE_COLUMNS}"
        )
        raise InputError(cause, path, first.line)
