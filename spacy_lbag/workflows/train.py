"""The main job: raw text and annotated sentences in, a spaCy pipeline out."""

import json
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from spacy.language import Language
from spacy.pipeline.tok2vec import Tok2VecListener

from ..adapters.tokenizer import Tokenizer
from ..corpus.raw import list_files
from ..corpus.sentence import Sentence
from ..errors import InputError
from ..evaluation.alignment import Annotation
from ..evaluation.scores import score_entities, score_trees
from ..files import replacing
from ..models.heads import start_head
from ..nn.encoder import Encoder
from ..nn.text import IndexedText
from ..pipeline import SharedEncoder
from ..pipeline.calibration import CALIBRATION_WORDS, calibrate_on_sentences
from ..pipeline.head import HeadPipe
from ..training.fine_tuning import Gold, Network
from ..training.tasks import answers_of, words_of
from ..training.workers import shard_threads
from .job import JobOptions, index_raw, load_given_encoder, prepare_encoder, start_job, start_run
from .prediction import annotate_sentences
from .recipe import build
from .stages import TrainingResult, default_training_steps, run_stages
from .training_data import TrainingData, guess_rules, load_training_data

logger = logging.getLogger(__name__)

_SCORING_WORDS_PER_SECOND = 9000


def train(
    train_paths: Sequence[Path],
    output: Path,
    options: JobOptions | None = None,
    *,
    dev: Path | None = None,
    raw: Sequence[Path] = (),
) -> TrainingResult:
    """Train a pipeline and save it at ``output``, which changes only once it is finished."""
    options = options or JobOptions()
    data = load_training_data(train_paths, dev, options.reading)
    score_names = _choose_scores(data, dev or train_paths[0])
    raw_files = list_files(raw, options.reading)
    _check_replaceable(output)
    config = start_job(options, data.config_name)
    if config["nlp"]["lang"] == "xx" and config["nlp"]["tokenizer"].get("rules", "") is None:
        config["nlp"]["tokenizer"]["rules"] = guess_rules(train_paths[0], data.train)
    nlp, recipe = build(config, options.config)
    is_pretrained = load_given_encoder(nlp, options)
    labels = _choose_labels(nlp, data.train, train_paths[0])
    assert isinstance(nlp.tokenizer, Tokenizer)
    nlp.tokenizer.learn(data.train)

    gold_text = IndexedText.from_sentences(sentence.forms for sentence in data.train)
    logger.info(
        "Training data: %s sentences, %s words", f"{len(gold_text):,}", f"{len(gold_text.tokens):,}"
    )
    text = index_raw(nlp, raw_files, options, (sentence.forms for sentence in data.train))
    if raw:
        logger.info("Raw text: %s words", f"{len(text.tokens) - len(gold_text.tokens):,}")
    encoder, encoded = prepare_encoder(nlp, text)
    network, gold = _start_heads(nlp, encoder, labels, data.train, gold_text)

    unlabelled = encoded if raw else None
    steps = default_training_steps(recipe, gold, unlabelled)
    folder = output.resolve().with_name(f"{output.resolve().name}.checkpoints")
    run = start_run(nlp, options, steps, folder, [text.tokens, text.lengths, *gold.answers])
    dev_words = sum(map(len, data.dev))
    run.budget.set_aside(
        (dev_words + 1.5 * min(dev_words, CALIBRATION_WORDS)) / _SCORING_WORDS_PER_SECOND
    )
    score = partial(_score, nlp, data.dev, score_names)
    result = run_stages(
        run, recipe, network, gold, unlabelled, is_pretrained=is_pretrained, score=score
    )
    with shard_threads():
        calibrate_on_sentences(nlp, data.dev)
    _save(nlp, result, output)
    run.checkpoints.clear()
    return result


def _check_replaceable(output: Path) -> None:
    """Refuse an output whose replacement would destroy anything but a pipeline."""
    if not output.exists():
        return
    if not output.is_dir():
        raise InputError("the output must be a folder, but this is a file", output)
    if output.resolve().is_mount():
        raise InputError("a mount point cannot be replaced; name a folder inside it", output)
    try:
        components = json.loads((output / "meta.json").read_bytes())["components"]
        own = {"config.cfg", "meta.json", "tokenizer", "vocab", ".DS_Store", *components}
    except (OSError, ValueError, KeyError, TypeError):
        own = set()
    if foreign := sorted(path.name for path in output.iterdir() if path.name not in own):
        raise InputError(
            f"the output would replace this folder, but {foreign[0]!r} in it is no part of a "
            "pipeline; choose another folder",
            output,
        )


def _choose_labels(nlp: Language, sentences: list[Sentence], path: Path) -> dict[str, list[str]]:
    """Return each head's labels, and drop the heads that the data has nothing for."""
    labels = {}
    for name, pipe in nlp.pipeline:
        if isinstance(pipe, HeadPipe) and isinstance(
            pipe.model.get_ref("tok2vec"), Tok2VecListener
        ):
            if own := pipe.task.labels(words_of(sentences)):
                labels[name] = own
            else:
                logger.warning("%s: nothing to learn for the %s, which is left out", path, name)
                nlp.remove_pipe(name)
        elif getattr(pipe, "is_trainable", False) and not isinstance(pipe, SharedEncoder):
            raise InputError(f"{name} is no head that listens to the encoder; use `spacy train`")
    if not labels:
        raise InputError("the file has no annotation that the pipeline could learn", path, 1)
    return labels


def _start_heads(
    nlp: Language,
    encoder: Encoder,
    labels: dict[str, list[str]],
    sentences: list[Sentence],
    text: IndexedText,
) -> tuple[Network, Gold]:
    """Return the components' own modules as one network, which trains them in place."""
    heads = []
    answers: list[np.ndarray] = []
    for name, own in labels.items():
        pipe = nlp.get_pipe(name)
        assert isinstance(pipe, HeadPipe)
        pipe.model.get_ref("tok2vec").set_dim("nO", encoder.sizes.width, force=True)
        start_head(pipe.model, encoder.sizes.width, own)
        pipe.report_on(sentences)
        heads.append(pipe.head)
        answers.append(answers_of(pipe.task, pipe.labels, sentences))
    return Network(encoder, heads), Gold(encoder.lexicon.encode(text), answers)


def _choose_scores(data: TrainingData, path: Path) -> list[str]:
    """Return the scores for which both the training and the dev data have the annotation."""
    columns = {"upos": ["upos"], "head": ["uas"], "relation": ["las"]}
    if data.config_name == "ner":
        columns = {"entity": ["ents_p", "ents_r", "ents_f"]}
    learned, scored = (
        [name for name in columns if any(getattr(word, name) is not None for word in words_of(own))]
        for own in (data.train, data.dev)
    )
    if not set(learned) & set(scored):
        raise InputError("the dev data has none of the training data's annotation", path, 1)
    for name in learned:
        if name not in scored:
            logger.warning("%s: no dev word has a %s, to score or calibrate on", path, name)
    return [score for name in learned if name in scored for score in columns[name]]


def _score(nlp: Language, dev: list[Sentence], names: list[str]) -> dict[str, float]:
    # The zone keeps the dev data's words out of the saved vocabulary.
    with nlp.memory_zone(), shard_threads():
        gold, system = Annotation(dev), Annotation(list(annotate_sentences(nlp, dev)))
    scores = (score_entities if "ents_f" in names else score_trees)(gold, system)
    return {name: scores[name] for name in names}


def _save(nlp: Language, result: TrainingResult, output: Path) -> None:
    spacy_names = {"upos": "pos_acc", "uas": "dep_uas", "las": "dep_las"}
    nlp.meta["performance"] = {
        spacy_names.get(name, name): score / 100 for name, score in result.scores.items()
    }
    _check_replaceable(output)
    with replacing(output, is_folder=True) as staged:
        nlp.to_disk(staged)
