"""The seeds of a random test, which a variable of the environment may choose."""

import os


def seeds_from(variable, default):
    """The variable holds one seed, such as `7`, or a range, such as `1-40`."""
    first, _, last = os.environ.get(variable, default).partition("-")
    return range(int(first), int(last or first) + 1)
