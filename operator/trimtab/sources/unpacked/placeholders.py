"""Placeholders for the parts that an unpacked source lacks, so that only reading such a part is an error."""

import os
from pathlib import Path
from urllib.parse import quote, unquote

SUBMODULE_FILE = ".trimtab-submodule"
"""The only file in the directory of a submodule."""

# Nothing can exist below this, so no program that follows such a link reads anything.
_NOWHERE = f"{os.devnull}/trimtab/"
_LONGEST_TARGET = 1000


def dead_link(reason: str) -> str:
    """The target for a link that must not be followed. It holds the reason."""
    return (_NOWHERE + quote(reason, safe=" ',"))[:_LONGEST_TARGET]


def reason_in(resolved: Path) -> str | None:
    """The reason, if resolving a path led through a dead link."""
    text = str(resolved)
    return unquote(text.removeprefix(_NOWHERE).partition("/")[0]) if text.startswith(_NOWHERE) else None
