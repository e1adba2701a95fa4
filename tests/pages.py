"""Following a page of the manual from top to bottom, in the current folder."""

import io
import re
import shlex
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from simstudy.cli import main

ROOT = Path(__file__).resolve().parents[1]

QUICK = {"sweep": ["--jobs", "1", "--no-plot"], "select": ["--jobs", "1"]}


def follow(page):
    """Save the blocks that open with a file's name, run the code, and check the output shown.

    Of the shell's commands only simstudy's are run. Returns the names that Python defined.
    """
    names, printed = {}, ""
    text = (ROOT / page).read_text(encoding="utf-8")
    for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text):
        if file := re.match(r"# ([\w-]+\.\w+)\n", block):
            Path(file[1]).write_text(block, encoding="utf-8")
        elif language == "python":
            exec(block, names)
        elif language == "text":
            assert _outline(block) in _outline(printed), f"{page} shows\n{block}for\n{printed}"
        elif language == "sh":
            printed = "".join(map(run, re.findall(r"(?m)^simstudy .*", block)))
    return names


def run(line):
    """All that a command prints. It must succeed."""
    _, *words = shlex.split(line, comments=True)
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        status = main([*words, *QUICK.get(words[0], [])])
    assert status == 0, f"{line}\n{printed.getvalue()}"
    return printed.getvalue()


def _outline(text):
    """Text without its numbers, which depend on numpy's version, or the padding around them."""
    return re.sub(r"[-\d.]+", "0", " ".join(text.split()))
