"""Scores in percent, as training uses them: with nothing to count, a score is 0."""

from .alignment import Annotation
from .entities import EntityMatches
from .trees import TreeMatches

Matches = TreeMatches | EntityMatches


def score_trees(gold: Annotation, system: Annotation) -> dict[str, float]:
    """Return the scores of ``protocol.TREE_METRICS``, by the CoNLL 2018 rules."""
    return _scores(TreeMatches(gold, system))


def score_entities(gold: Annotation, system: Annotation) -> dict[str, float]:
    """Return ents_p, ents_r and ents_f."""
    return _scores(EntityMatches(gold, system))


def _scores(matches: Matches) -> dict[str, float]:
    return {name: tally.score or 0.0 for name, tally in matches.tallies.items()}
