"""When two spellings name the same sample."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

from simstudy.reading.words import HEADINGS

_Index = dict[tuple[str, ...], list[str]]


class Names:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = set(names) - {""}
        # Without letter case, punctuation, leading zeros, or the X that R puts before a digit.
        self.by_words: _Index = defaultdict(list)
        for name in self.names:
            plain = re.sub(r"^x(?=\d)|(?<!\d)0+(?=\d)|(?<=\d)\.0$", "", name.casefold())
            self.by_words[tuple(re.findall(r"[^\W_]+|\+", plain))].append(name)

    def find_in(self, other: "Names") -> dict[str, str]:
        """What `other` calls each name that it knows: the same, or else the only one like it."""
        ours, theirs = self.by_words, other.by_words
        alike = [k for k in ours.keys() & theirs if len(ours[k]) == len(theirs[k]) == 1]
        if found := {ours[k][0]: theirs[k][0] for k in alike} | {
            n: n for n in self.names & other.names
        }:
            return found
        # One may be part of the other, as a sample's name is of its file's.
        sides = (self._by_parts, theirs), (ours, other._by_parts)
        pairs = {(a, b) for x, y in sides for k in x.keys() & y for a in x[k] for b in y[k]}
        one_each = len(pairs) == len(dict(pairs)) == len({b for _, b in pairs})
        return dict(pairs) if one_each and 2 * len(pairs) > min(len(ours), len(theirs)) else {}

    @cached_property
    def _by_parts(self) -> _Index:
        """The names that hold each run of words. A bare number or a heading proves nothing."""
        parts: _Index = defaultdict(list)
        for words, names in self.by_words.items():
            for start, end in combinations(range(min(len(words), 20) + 1), 2):
                if not (run := "".join(words[start:end])).isdecimal() and run not in HEADINGS:
                    parts[words[start:end]] += names
        return parts
