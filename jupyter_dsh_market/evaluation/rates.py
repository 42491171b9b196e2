"""Pass rates and their differences, each with a 95% interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, sqrt
from statistics import NormalDist, fmean

Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Rate:
    value: float
    low: float
    high: float

    def __sub__(self, other: "Rate") -> "Rate":
        """Return the difference, with Newcombe's interval."""
        change = self.value - other.value
        below = hypot(self.value - self.low, other.high - other.value)
        above = hypot(self.high - self.value, other.value - other.low)
        return Rate(change, change - below, change + above)


def pass_rate(scores: Sequence[float]) -> Rate:
    """Return the mean score of some runs, with Wilson's interval.

    Each run counts as one observation, since its checks tend to pass or fail together. A score
    between 0 and 1 varies less than a pass or a fail does, so the interval errs on the wide side.
    """
    mean, weight = fmean(scores), Z**2 / len(scores)
    centre = (mean + weight / 2) / (1 + weight)
    margin = sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
    return Rate(mean, max(0, min(mean, centre - margin)), min(1, max(mean, centre + margin)))
