"""The loop that every stage of training runs: schedule, progress, log, checkpoints, signals."""

import logging
import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import torch
from torch import Tensor

from ..errors import Interrupted
from ..progress import activity, progress_bar
from .checkpoints import Checkpoints, Position
from .distributed import ProcessGroup
from .stage import Stage
from .step import seed_for, set_gradients, shards_per_step
from .workers import workers

logger = logging.getLogger(__name__)

_CHECKPOINT_SECONDS = 60.0
# A large model is saved less often, so that saving takes at most this share of the time.
_SAVING_SHARE = 0.03
_LOSS_SMOOTHING = 0.02
_LOG_ENTRIES = 20
_MOST_STEPS_BETWEEN_ENTRIES = 1000
_SECONDS_BETWEEN_READINGS = 2.0
_STEPS_TO_TIME, _SHARE_OF_GRADIENTS = 3, 0.8  # The rest of a step is the optimizer's.
# The speed of the small model on two cores, for a caller that has measured nothing.
_TYPICAL_WORDS_PER_SECOND = 6500
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Budget:
    """A budget of steps. The same seed and the same steps give the same weights."""

    def __init__(self, total: float) -> None:
        self.total = total
        self._counted = 0.0

    @property
    def spent(self) -> float:
        return self._counted

    def mark(self, share: float) -> float:
        """Return what will have been spent once this share of the rest is gone."""
        return self.spent + share * max(0.0, self.total - self.spent)

    def share_for(self, steps: int, step_words: float) -> float:
        """Guess what share of the rest so many steps would take."""
        return self._cost(steps, step_words) / max(self.total - self.spent, 1e-9)

    def _cost(self, steps: int, step_words: float) -> float:
        return steps

    def count_step(self) -> None:
        self._counted += 1

    def set_aside(self, seconds: float) -> None:
        """Keep time back for what follows the last step."""

    def catch_up(self, spent: float) -> None:
        """Count what an interrupted run of the same job had spent."""
        self._counted += max(0.0, spent - self.spent)


class TimeBudget(Budget):
    """A budget of wall-clock seconds since ``started``, a reading of ``time.monotonic``."""

    def __init__(self, total: float, started: float) -> None:
        super().__init__(total)
        self._started = started
        self.words_per_second: float = _TYPICAL_WORDS_PER_SECOND

    @property
    def spent(self) -> float:
        return self._counted + time.monotonic() - self._started

    def _cost(self, steps: int, step_words: float) -> float:
        return steps * step_words / self.words_per_second

    def count_step(self) -> None:
        pass

    def set_aside(self, seconds: float) -> None:
        self.total -= seconds


@dataclass(frozen=True)
class TrainingRun:
    """What the stages of one job share."""

    budget: Budget
    seed: int
    checkpoints: Checkpoints
    process_group: ProcessGroup = field(default_factory=ProcessGroup)

    def train(self, stage: Stage, share: float = 1.0, max_steps: int | None = None) -> Position:
        """Train on a share of the remaining budget, or for ``max_steps`` if that ends sooner.

        The schedule is fitted to whichever does. At least one step is taken.
        """
        process_group, parts = self.process_group, {**stage.parts, "optimizer": stage.optimizer}
        position = self._start(stage, share, parts)
        per_step = shards_per_step(stage, process_group)
        shards = stage.shards(seed_for(self.seed, stage.name), per_step, position.steps)
        losses: list[Tensor] = []
        read_at = stepped_at = time.monotonic()
        due_at = stepped_at + _CHECKPOINT_SECONDS
        with (
            deferred_signals() as signals,
            workers(stage.encoder) as map_jobs,
            activity(stage.name.capitalize()),
            progress_bar(
                stage.name, _progress(position, max_steps), is_shown=process_group.is_rank_zero
            ) as bar,
        ):
            while not position.is_finished:
                stage.prepare_step(position.steps)
                before = _progress(position, max_steps)
                rate = stage.rate(position.steps, before)
                # Noise depends only on the seed and the step, which is thus all the random state.
                seed = seed_for(self.seed, stage.name, position.steps)
                batch = list(islice(shards, per_step))
                loss, words = set_gradients(stage, batch, seed, process_group, map_jobs)
                stage.optimizer.step(rate, map_jobs)
                losses.append(loss)
                self.budget.count_step()
                position.steps += 1
                is_done = stage.finish_step(position.steps)

                # Every process follows rank zero's clock, and all stop if any was told to.
                now = time.monotonic()
                position.spent, is_due, all_words, stop = process_group.total(
                    self.budget.spent if process_group.is_rank_zero else 0.0,
                    now > due_at,
                    words,
                    max(signals, default=0),
                )
                position.words += int(all_words)
                position.seconds += now - stepped_at
                stepped_at, progress = now, _progress(position, max_steps)
                position.is_finished = is_done or progress >= 1
                is_saved = position.is_finished or is_due or stop
                is_logged = (
                    position.is_finished
                    or int(progress * _LOG_ENTRIES) > int(before * _LOG_ENTRIES)
                    or position.steps % _MOST_STEPS_BETWEEN_ENTRIES == 0
                )
                # Reading a loss makes the host wait for a GPU, so it is seldom done.
                if (
                    is_saved
                    or is_logged
                    or now - read_at > _SECONDS_BETWEEN_READINGS
                    or len(losses) == position.steps
                ):
                    stage.optimizer.require_finite()
                    _take_losses(position, losses)
                    read_at = now
                if is_logged:
                    position.figures = process_group.on_rank_zero(
                        partial(self._log, stage, position, rate)
                    )
                if is_saved:
                    began = time.monotonic()
                    process_group.on_rank_zero(
                        lambda: self.checkpoints.save(stage.name, position, parts)
                    )
                    due_at = now + max(
                        _CHECKPOINT_SECONDS, (time.monotonic() - began) / _SAVING_SHARE
                    )
                bar.set_postfix_str(_summary(position), refresh=False)
                bar.update(progress - bar.n)
                if stop:
                    raise Interrupted(
                        max(signals, default=0), self.checkpoints.folder, position.steps
                    )
        return position

    def words_per_second(self, stage: Stage) -> float:
        """Time a stage's gradients for a moment. No weight changes."""
        per_step = shards_per_step(stage, self.process_group)
        shards, speeds = stage.shards(0, per_step, 0), []
        with workers(stage.encoder) as map_jobs:
            for _ in range(_STEPS_TO_TIME):
                batch, started = list(islice(shards, per_step)), time.monotonic()
                loss, words = set_gradients(stage, batch, 0, self.process_group, map_jobs)
                loss.item()  # A GPU has not finished until it is asked.
                speeds.append(words * self.process_group.size / (time.monotonic() - started + 1e-9))
                for parameter in stage.optimizer.parameters:
                    parameter.grad = None
        return max(speeds) * _SHARE_OF_GRADIENTS

    def _start(self, stage: Stage, share: float, parts: dict) -> Position:
        """Restore the stage from its checkpoint, or else start it with its share of the budget."""
        position = self.checkpoints.restore(stage.name, parts)
        if position is not None:
            logger.info("Resuming %s after step %d", stage.name, position.steps)
            self.budget.catch_up(position.spent)
            return position
        self.process_group.broadcast(stage.optimizer.parameters)
        spent, end = self.process_group.on_rank_zero(
            lambda: (self.budget.spent, self.budget.mark(share))
        )
        return Position(spent, end, spent)

    def _log(self, stage: Stage, position: Position, rate: float) -> dict[str, float]:
        figures = stage.measure()
        entry = {"stage": stage.name, "step": position.steps, "words": position.words}
        entry |= {"seconds": round(position.seconds, 2), "learn_rate": rate, "loss": position.loss}
        self.checkpoints.log(entry | figures)
        return figures


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM in a list, so that a step can finish. A third acts at once."""
    received: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield received
        return

    def restore() -> None:
        for number, handler in originals.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def note(number: int, frame: object) -> None:
        received.append(number)
        # Under a launcher, one Ctrl-C arrives twice: from the terminal, and passed on.
        if len(received) == 2:
            restore()

    originals = {number: signal.signal(number, note) for number in _SIGNALS}
    try:
        yield received
    finally:
        restore()


def _take_losses(position: Position, losses: list[Tensor]) -> None:
    """Fold the latest steps' losses into the position's running average, and clear the list."""
    for step, loss in enumerate(torch.stack(losses).tolist(), position.steps - len(losses) + 1):
        position.loss += (loss - position.loss) * max(_LOSS_SMOOTHING, 1 / step)
    losses.clear()


def _progress(position: Position, max_steps: int | None) -> float:
    by_budget = (position.spent - position.start) / max(position.end - position.start, 1e-9)
    return min(1.0, max(by_budget, position.steps / (max_steps or math.inf)))


def _summary(position: Position) -> str:
    held_out = position.figures.get("held_out_loss")
    loss = f"loss {position.loss:.3f}" + ("" if held_out is None else f", held out {held_out:.3f}")
    return f"{loss}, {position.words / max(position.seconds, 1e-9):,.0f} words/s"
