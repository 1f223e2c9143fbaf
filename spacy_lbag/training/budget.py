"""A job's allowance, in seconds or in optimizer steps, which its stages spend in turn."""

import time

# The small model on two cores, for a caller that has measured nothing.
_TYPICAL_WORDS_PER_SECOND = 6500


class Budget:
    """Counts steps. The same seed and the same steps give the same weights."""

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
    """Counts wall-clock seconds since ``started``, a reading of ``time.monotonic``."""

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
