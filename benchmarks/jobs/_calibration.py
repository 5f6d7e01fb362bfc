"""How well a skill's confidence foretold its runs."""

import numpy as np

from benchmarks.harness import Figure
from tutee.tasks.familiarity import ASK_BELOW

EDGES = (0.25, 0.5, 0.75, 0.9)  # between the bins of confidence


def calibration_figures(name, forecasts):
    """`forecasts` holds, for each skill, (confidence, succeeded) for its runs in order."""
    said, happened = np.concatenate(forecasts).T
    bins = np.digitize(said, EDGES)
    rows = [(said[bins == b].mean(), happened[bins == b].mean(), sum(bins == b)) for b in {*bins}]
    error = sum(abs(chance - rate) * count for chance, rate, count in rows) / len(said)
    detail = "; ".join(f"said {c:.0%}, was {r:.0%} of {count}" for c, r, count in sorted(rows))
    yield Figure(f"{name}: calibration error", 100 * error, "%", detail=detail)

    counted = np.concatenate([_rate_so_far(np.array(each)[:, 1]) for each in forecasts])
    asks = said < ASK_BELOW
    detail = (
        f"its rate of success so far scores {np.mean((counted - happened) ** 2):.3f}. Under 50% "
        f"before {np.mean(asks[happened == 0]):.0%} of failures and "
        f"{np.mean(asks[happened == 1]):.1%} of successes"
    )
    yield Figure(f"{name}: Brier score", np.mean((said - happened) ** 2), detail=detail)


def _rate_so_far(succeeded):
    """Before each run, as if it had begun with one run that was 85% good."""
    return (0.85 + np.cumsum(succeeded) - succeeded) / (1 + np.arange(len(succeeded)))
