"""Reads the entries of a Secret that may come from a file, and so may have `stringData` or be malformed."""

import base64

from trimtab.model.identity import Obj


def secret_entry(secret: Obj, key: str) -> bytes:
    """An entry's content, which is empty if there is no such entry. Raises ValueError if it is not base64."""
    try:
        if (text := (secret.get("stringData") or {}).get(key)) is not None:
            return str(text).encode()
        encoded = (secret.get("data") or {}).get(key) or ""
        return base64.b64decode("".join(encoded.split()), validate=True)
    except AttributeError:
        raise ValueError(key) from None
