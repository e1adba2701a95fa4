"""The settings in which `select` differs from a scenario's defaults.

Each of the user's own replaces that one alone, so two runs that differ in `selector` compare
selectors. `benchmarks/defaults.py` holds the evidence: on real cohorts, choosing the size from the
data adds more noise than it removes, and so does trusting correlations.
"""

from typing import Any

DEFAULTS: dict[str, Any] = {
    "selector": "signal-to-noise",
    "size_rule": 30,
    "classifier": "shrinkage-lda",
    "class_weight": "balanced",  # acts once the user asks for an SVM or a tuned size
}
