"""Keeping users' text (titles, level names, gene names) as text in each kind of output."""

import re

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)

_LATEX = str.maketrans(
    {letter: "\\" + letter for letter in "&%$#_{}"}
    # In braces, since after \\ or a rule these would start an optional argument.
    | {letter: "{" + letter + "}" for letter in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": "$-$",
    }
)


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return "'" + text if risky else text


def markdown_text(text: str) -> str:
    # An underscore inside a word is no emphasis, and brackets are no link unless one follows.
    return re.sub(r"[\\`*<>|&$~#]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])", r"\\\g<0>", text)


def latex_text(text: str) -> str:
    escaped = re.sub(r"-(?=-)", "-{}", text.translate(_LATEX))
    return re.sub(r"(?<![\w.])(?<!\{\})-(?=\d)", "$-$", escaped)
