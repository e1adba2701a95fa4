"""Naming a function without importing it, so that listing the methods loads no kernel."""

from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import Any

_resolve = cache(resolve_name)


def lazy(place: str) -> Callable[..., Any]:
    """The function at "module:name" in this package, imported when it is first called."""
    name = f"{__package__}.{place}"
    return lambda *arguments: _resolve(name)(*arguments)
