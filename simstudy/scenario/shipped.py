"""The scenarios that come with simstudy."""

from pathlib import Path

DEFAULT = "tapia"


def shipped_scenarios() -> dict[str, Path]:
    """Each shipped scenario's file, by name."""
    package = Path(__file__).resolve().parents[1]
    # A wheel carries them inside the package; a checkout has them beside it.
    folder = package / "scenarios"
    if not folder.is_dir():
        folder = package.parent / "scenarios"
    return {file.stem: file for file in sorted(folder.glob("*.toml"))}
