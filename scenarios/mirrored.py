"""The size rule of mirrored.toml. It makes a mistake on purpose: do not select genes with it."""


def choose(sizes, errors, f):
    """Where the rule "smallest" would take the j-th smallest size, take what j steps leave.

    `sizes` are descending, so sizes[j] genes are left after j steps. Only fractional f is mirrored.
    """
    j = 1 + int(errors[::-1].argmin())
    if isinstance(f, str) or not 0 < f < 1:
        return sizes[-j]
    return sizes[min(j, len(sizes) - 1)]
