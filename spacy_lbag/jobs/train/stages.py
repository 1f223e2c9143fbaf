"""The order of training's stages, and how they divide the budget."""

import logging
import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field

from ...nn.storage import round_matrices
from ...nn.subwords import SubwordEncoder
from ...nn.word_encoder import Encoder
from ...training.checkpoints import Position
from ...training.fine_tuning import FineTuning, Network
from ...training.loop import TimeBudget, TrainingRun
from ...training.pretraining import Pretraining
from ...training.self_training import SelfTraining
from ...training.supervision import Gold
from ...training.text_cache import RawStream, TextCache
from ..config import Recipe

logger = logging.getLogger(__name__)

# The first of these that is measured chooses the model, together with any score of entities.
_TREEBANK_SCORES = ["las", "uas", "upos", "xpos", "ufeats"]
_LEAST_STEPS_TO_LEARN = 50
_DEFAULT_PRETRAINING_EPOCHS = 5
_DEFAULT_PRETRAINING_STEPS = (50, 3000)
_DEFAULT_FINE_TUNING_STEPS = (200, 6000)


@dataclass
class TrainingResult:
    """What a run of ``train`` did in each stage, and how its pipeline scores on the dev data."""

    stages: dict[str, Position] = field(default_factory=dict)
    stage_scores: dict[str, dict[str, float]] = field(default_factory=dict)
    kept_stage: str = FineTuning.name
    tag_input: str | None = None
    """``gold`` or ``predicted``, if the encoder reads tags."""
    segmentation: dict[str, float] = field(default_factory=dict)
    """The scores of words and sentences on the dev data's running text."""
    taught_words: int | None = None
    """How many raw words a teacher annotated."""
    margins: dict[str, float] = field(default_factory=dict)
    """Half the width of each dev score's 95% interval."""
    dev_sentences: int = 0

    @property
    def warning(self) -> str | None:
        """Why the pipeline should not be trusted, if there is a reason."""
        return too_few_steps(FineTuning.name, self.stages[FineTuning.name])

    @property
    def scores(self) -> dict[str, float]:
        """The kept model's scores on the dev data, in percent."""
        return self.stage_scores[self.kept_stage]


def too_few_steps(stage: str, position: Position) -> str | None:
    """Return a warning if a stage ended too soon to have learned anything."""
    if position.steps >= _LEAST_STEPS_TO_LEARN:
        return None
    return (
        f"WARNING: TOO SHORT A RUN TO LEARN. {stage.capitalize()} ended after step "
        f"{position.steps}, and needs at least {_LEAST_STEPS_TO_LEARN}, usually hundreds. Give it "
        "more --minutes or --steps, or a machine that is less busy."
    )


def pretraining_words(recipe: Recipe, steps: int | None) -> float:
    """Guess how many raw words so many steps, or those that the config states, would read."""
    return (steps or recipe.pretraining.steps or 0) * recipe.pretraining.step_words()


def default_pretraining_steps(recipe: Recipe, raw: TextCache) -> int:
    """Return the steps that the config states, or else a number that suits so much text."""
    step_words = recipe.pretraining.step_words(raw.words / raw.sentences)
    steps = int(_DEFAULT_PRETRAINING_EPOCHS * raw.words / step_words)
    return recipe.pretraining.steps or _within(steps, *_DEFAULT_PRETRAINING_STEPS)


def default_training_steps(recipe: Recipe, gold: Gold, raw: TextCache | None) -> int:
    """Return a budget for all the stages that suits so much data."""
    steps = _fine_tuning_steps(recipe, gold)
    if recipe.fine_tuning.plateau is None:
        steps = _within(2 * steps, *_DEFAULT_FINE_TUNING_STEPS)
    if raw is not None and recipe.pretraining_share:
        steps += default_pretraining_steps(recipe, raw)
    if raw is not None and recipe.self_train:
        steps += default_pretraining_steps(recipe, raw)
    return steps


def run_stages(
    run: TrainingRun,
    recipe: Recipe,
    network: Network,
    gold: Gold,
    raw: TextCache | None,
    *,
    is_pretrained: bool,
    score: Callable[[], dict[str, float]],
) -> TrainingResult:
    """Train the network, and leave it with the weights that ``score`` found best."""
    result, encoder, text = TrainingResult(), network.encoder, gold.words.text

    def stream(cache: TextCache) -> RawStream:
        return RawStream(cache, encoder, text, recipe.likeness)

    def score_stage(name: str) -> float:
        network.eval()
        if recipe.round_weights:
            round_matrices(network)
        chosen = _deciding(result.stage_scores.setdefault(name, score()))
        for measure, value in chosen.items():
            logger.info("Dev %s after %s: %.2f", measure, name, value)
        return sum(chosen.values())

    # Fine-tuning pays most, so its needs come first. The other two stages divide the rest.
    steps = _fine_tuning_steps(recipe, gold)
    step_words = recipe.fine_tuning.step_words(len(text.tokens) / len(text))
    if isinstance(run.budget, TimeBudget) and raw is not None and recipe.pretraining_share:
        run.budget.words_per_second = run.words_per_second(
            FineTuning(network, gold, recipe.fine_tuning)
        )
    needed = run.budget.share_for(steps, step_words)
    pretraining_share = recipe.pretraining_share * (1 - min(needed, recipe.fine_tuning_share))
    if raw is not None and pretraining_share:
        assert isinstance(encoder, Encoder | SubwordEncoder)
        pretraining = Pretraining(encoder, stream(raw), recipe.objective, recipe.pretraining)
        result.stages[pretraining.name] = run.train(
            pretraining, pretraining_share, recipe.pretraining.steps
        )
    has_table = isinstance(encoder, Encoder) and encoder.sizes.lexical
    if recipe.freeze_words and has_table and (raw is not None or is_pretrained):
        # Words that the annotated data lacks must stay comparable with those that it has.
        encoder.word_table.requires_grad_(False)

    tuning = FineTuning(network, gold, recipe.fine_tuning, lambda: sum(_deciding(score()).values()))
    if raw is None or not recipe.self_train:
        result.stages[tuning.name] = run.train(tuning, 1.0, steps if tuning.plateau else None)
    else:
        share = min(1.0, recipe.fine_tuning_share / (1 - pretraining_share))
        result.stages[tuning.name] = run.train(tuning, share, steps)
    tuning.keep_best()
    tuned_score = score_stage(tuning.name)
    if raw is not None and recipe.self_train:
        tuned_weights = deepcopy(network.state_dict())
        self_training = SelfTraining(network, gold, stream(raw), recipe.self_training)
        result.stages[self_training.name] = run.train(self_training)
        if score_stage(self_training.name) >= tuned_score:
            result.kept_stage = self_training.name
        else:
            network.load_state_dict(tuned_weights)
    for head in network.task_heads():
        head.expect(None)
    return result


def _deciding(scores: dict[str, float]) -> dict[str, float]:
    """Return the scores whose sum decides which weights are kept."""
    names = [name for name in _TREEBANK_SCORES if name in scores][:1]
    return {name: scores[name] for name in [*names, "ents_f"] if name in scores}


def _fine_tuning_steps(recipe: Recipe, gold: Gold) -> int:
    words, sentences = len(gold.words.text.tokens), len(gold.words.text)
    step_words = recipe.fine_tuning.step_words(words / sentences)
    return math.ceil(recipe.fine_tuning_epochs * (gold.epoch_words or words) / step_words)


def _within(value: int, least: int, most: int) -> int:
    return min(max(value, least), most)
