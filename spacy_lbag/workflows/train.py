"""The main job: raw text and annotated sentences in, a spaCy pipeline out."""

import json
import logging
import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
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
from ..models.shim import shim_of
from ..nn.encoder import Encoder
from ..nn.lexicon import EncodedText
from ..nn.text import IndexedText
from ..pipeline import SharedEncoder
from ..pipeline.head import HeadPipe
from ..pretraining.stage import Pretraining
from ..training.checkpoints import Position
from ..training.fine_tuning import FineTuning, Gold, Network, SelfTraining
from ..training.loop import Run
from ..training.sampling import likeness_weights
from ..training.tasks import answers_of, words_of
from .annotate import annotate_sentences
from .job import JobOptions, index_raw, load_given_encoder, prepare_encoder, start_job, start_run
from .pretrain import default_pretraining_steps
from .recipe import Recipe, build
from .training_data import TrainingData, guess_rules, load_training_data

logger = logging.getLogger(__name__)

_DEFAULT_STEPS = range(200, 6001)
_CLOSING_SECONDS = 1.5
_SCORING_WORDS_PER_SECOND = 9000


@dataclass
class TrainingResult:
    """``scores`` are the saved pipeline's on the dev data, in percent."""

    stages: dict[str, Position] = field(default_factory=dict)
    stage_scores: dict[str, dict[str, float]] = field(default_factory=dict)
    kept_stage: str = FineTuning.name

    @property
    def scores(self) -> dict[str, float]:
        return self.stage_scores[self.kept_stage]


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
    data = load_training_data(train_paths, dev)
    raw_files = list_files(raw)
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

    fine_tuning_steps = math.ceil(
        recipe.fine_tuning_epochs * len(gold_text.tokens) / recipe.fine_tuning.batch_words
    )
    steps = min(max(2 * fine_tuning_steps, _DEFAULT_STEPS[0]), _DEFAULT_STEPS[-1])
    if raw:
        steps += 2 * default_pretraining_steps(len(text.tokens), recipe)
    folder = output.resolve().with_name(f"{output.resolve().name}.checkpoints")
    run = start_run(nlp, options, steps, folder, [text.tokens, text.lengths, *gold.answers])
    run.budget.set_aside(_CLOSING_SECONDS + sum(map(len, data.dev)) / _SCORING_WORDS_PER_SECOND)
    result = _run_stages(
        nlp,
        run,
        recipe,
        data,
        network,
        gold,
        encoded if raw else None,
        fine_tuning_steps,
        is_pretrained,
    )
    _save(nlp, result, output)
    run.checkpoints.clear()
    return result


def _run_stages(
    nlp: Language,
    run: Run,
    recipe: Recipe,
    data: TrainingData,
    network: Network,
    gold: Gold,
    raw: EncodedText | None,
    fine_tuning_steps: int,
    is_pretrained: bool,
) -> TrainingResult:
    result = TrainingResult()
    weights = None if raw is None else likeness_weights(raw.text, gold.words.text, recipe.likeness)
    # Fine-tuning pays most, so its needs come first. The other two stages divide the rest.
    needed = run.budget.share_for(fine_tuning_steps, recipe.fine_tuning.batch_words)
    pretraining_share = recipe.pretraining_share * (1 - min(needed, recipe.fine_tuning_share))
    fine_tuning_share = min(recipe.fine_tuning_share, 1 - pretraining_share)
    if raw is not None and pretraining_share:
        pretraining = Pretraining(
            network.encoder, raw, recipe.objective, recipe.pretraining, weights
        )
        result.stages[Pretraining.name] = run.train(pretraining, pretraining_share)
    if raw is not None or is_pretrained:
        # Words that the annotated data lacks must stay comparable with those that it has.
        network.encoder.input.words.requires_grad_(False)

    def finish(
        stage: FineTuning | SelfTraining, share: float = 1.0, steps: int | None = None
    ) -> float:
        result.stages[stage.name] = run.train(stage, share, steps)
        network.eval()
        scores = result.stage_scores[stage.name] = _score(nlp, data)
        name = next(name for name in ("ents_f", "las", "upos") if name in scores)
        logger.info("Dev %s after %s: %.2f", name, stage.name, scores[name])
        return scores[name]

    fine_tuning = FineTuning(network, gold, recipe.fine_tuning)
    if raw is None or recipe.fine_tuning_share == 1:
        finish(fine_tuning)
        return result
    first_score = finish(
        fine_tuning, fine_tuning_share / (1 - pretraining_share), fine_tuning_steps
    )
    first_weights = deepcopy(network.state_dict())
    if finish(SelfTraining(network, gold, raw, recipe.self_training, weights)) >= first_score:
        result.kept_stage = SelfTraining.name
    else:
        network.load_state_dict(first_weights)
    return result


def _check_replaceable(output: Path) -> None:
    """Refuse an output whose replacement would destroy anything but a pipeline."""
    if not output.exists():
        return
    if not output.is_dir():
        raise InputError("the output must be a folder, but this is a file", output)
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
        heads.append(shim_of(pipe.model).module)
        answers.append(answers_of(pipe.task, pipe.labels, sentences))
    return Network(encoder, heads), Gold(encoder.lexicon.encode(text), answers)


def _score(nlp: Language, data: TrainingData) -> dict[str, float]:
    gold, system = Annotation(data.dev), Annotation(list(annotate_sentences(nlp, data.dev)))
    if data.config_name == "ner":
        return score_entities(gold, system)
    scores = score_trees(gold, system)
    names = ["upos"] if system.words[0].upos else []
    names += ["uas", "las"] if system.words[0].head is not None else []
    return {name: scores[name] for name in names}


def _save(nlp: Language, result: TrainingResult, output: Path) -> None:
    spacy_names = {"upos": "pos_acc", "uas": "dep_uas", "las": "dep_las"}
    nlp.meta["performance"] = {
        spacy_names.get(name, name): score / 100 for name, score in result.scores.items()
    }
    _check_replaceable(output)
    with replacing(output) as staged:
        nlp.to_disk(staged)
