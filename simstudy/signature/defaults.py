"""The settings in which `select` differs from a scenario's defaults. The user's own win."""

from typing import Any

DEFAULTS: dict[str, Any] = {}
