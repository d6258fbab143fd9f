"""Reads a ConfigMap's keys as the files of a flat directory."""

import base64
import re

from trimtab.model.identity import Obj
from trimtab.sources.errors import invalid_content, subject_of

# The API server's own rule. A ConfigMap that comes from a file has not met it.
_KEY = re.compile(r"(?!\.\.|\.$)[-._a-zA-Z0-9]{1,253}")


def files_of(config_map: Obj) -> dict[str, bytes]:
    subject = subject_of("ConfigMap", config_map)
    files: dict[str, bytes] = {}
    for section in ("data", "binaryData"):
        entries = config_map.get(section) or {}
        if not isinstance(entries, dict):
            raise invalid_content(subject, f"{section} must be a mapping of file names to text")
        for key, value in entries.items():
            if not isinstance(key, str) or not _KEY.fullmatch(key):
                raise invalid_content(subject, f"{key!r} is no file name. Use letters, digits, '-', '_' and '.'.")
            if key in files:
                raise invalid_content(subject, f"{key} is in both data and binaryData")
            files[key] = _content(section, key, value, subject)
    return dict(sorted(files.items()))


def _content(section: str, key: str, value: object, subject: str) -> bytes:
    if not isinstance(value, str | None):
        raise invalid_content(subject, f"{section}.{key} must be a string")
    text = value or ""
    try:
        return text.encode() if section == "data" else base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise invalid_content(subject, f"{section}.{key} is not {'UTF-8' if section == 'data' else 'base64'}") from None
