"""The order of training's stages, and how they divide the budget."""

import logging
import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field

from ..nn.lexicon import EncodedText
from ..pretraining.stage import Pretraining
from ..training.checkpoints import Position
from ..training.fine_tuning import FineTuning, Gold, Network, SelfTraining
from ..training.loop import Run
from ..training.sampling import likeness_weights
from .recipe import Recipe

logger = logging.getLogger(__name__)

# The first of these that is measured chooses the model, together with any score of entities.
_TREEBANK_SCORES = ["las", "uas", "upos", "xpos", "ufeats"]
_DEFAULT_PRETRAINING_EPOCHS = 5
_DEFAULT_PRETRAINING_STEPS = (50, 3000)
_DEFAULT_FINE_TUNING_STEPS = (200, 6000)


@dataclass
class TrainingResult:
    stages: dict[str, Position] = field(default_factory=dict)
    stage_scores: dict[str, dict[str, float]] = field(default_factory=dict)
    kept_stage: str = FineTuning.name
    segmentation: dict[str, float] = field(default_factory=dict)
    """The scores of words and sentences on the dev data's running text."""

    @property
    def scores(self) -> dict[str, float]:
        """The kept model's scores on the dev data, in percent."""
        return self.stage_scores[self.kept_stage]


def default_pretraining_steps(recipe: Recipe, raw_words: int) -> int:
    steps = _DEFAULT_PRETRAINING_EPOCHS * raw_words // recipe.pretraining.batch_words
    return _within(steps, *_DEFAULT_PRETRAINING_STEPS)


def default_training_steps(recipe: Recipe, gold: Gold, raw: EncodedText | None) -> int:
    """Return a budget for all the stages that suits so much data."""
    fine_tuning = 2 * _fine_tuning_steps(recipe, len(gold.words.text.tokens))
    steps = _within(fine_tuning, *_DEFAULT_FINE_TUNING_STEPS)
    if raw is not None:
        raw_stages = bool(recipe.pretraining_share) + recipe.self_train
        steps += raw_stages * default_pretraining_steps(recipe, len(raw.text.tokens))
    return steps


def run_stages(
    run: Run,
    recipe: Recipe,
    network: Network,
    gold: Gold,
    raw: EncodedText | None,
    *,
    is_pretrained: bool,
    score: Callable[[], dict[str, float]],
) -> TrainingResult:
    """Train the network, and leave it with the weights that ``score`` found best."""
    result = TrainingResult()

    def train_and_score(
        stage: FineTuning | SelfTraining, share: float = 1.0, steps: int | None = None
    ) -> float:
        result.stages[stage.name] = run.train(stage, share, steps)
        network.eval()
        scores = result.stage_scores[stage.name] = score()
        names = [name for name in _TREEBANK_SCORES if name in scores][:1]
        names += ["ents_f"] * ("ents_f" in scores)
        for name in names:
            logger.info("Dev %s after %s: %.2f", name, stage.name, scores[name])
        return sum(scores[name] for name in names)

    # Fine-tuning pays most, so its needs come first. The other two stages divide the rest.
    steps = _fine_tuning_steps(recipe, len(gold.words.text.tokens))
    needed = run.budget.share_for(steps, recipe.fine_tuning.batch_words)
    first_share = recipe.pretraining_share * (1 - min(needed, recipe.fine_tuning_share))
    weights = None if raw is None else likeness_weights(raw.text, gold.words.text, recipe.likeness)
    if raw is not None and first_share:
        first = Pretraining(network.encoder, raw, recipe.objective, recipe.pretraining, weights)
        result.stages[first.name] = run.train(first, first_share)
    if raw is not None or is_pretrained:
        # Words that the annotated data lacks must stay comparable with those that it has.
        network.encoder.input.words.requires_grad_(False)

    fine_tuning = FineTuning(network, gold, recipe.fine_tuning)
    if raw is None or not recipe.self_train:
        train_and_score(fine_tuning)
        return result
    share = min(1.0, recipe.fine_tuning_share / (1 - first_share))
    tuned_score = train_and_score(fine_tuning, share, steps)
    tuned_weights = deepcopy(network.state_dict())
    self_training = SelfTraining(network, gold, raw, recipe.self_training, weights)
    if train_and_score(self_training) >= tuned_score:
        result.kept_stage = self_training.name
    else:
        network.load_state_dict(tuned_weights)
    return result


def _fine_tuning_steps(recipe: Recipe, gold_words: int) -> int:
    return math.ceil(recipe.fine_tuning_epochs * gold_words / recipe.fine_tuning.batch_words)


def _within(value: int, least: int, most: int) -> int:
    return min(max(value, least), most)
