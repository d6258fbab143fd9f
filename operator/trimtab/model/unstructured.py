"""Reads fields of plain JSON data that may have any shape. A wrong shape is the API server's to refuse."""

from typing import Any


def nested_get(value: Any, *path: str) -> Any:
    """The value at a path of keys, or None if the path is missing or leads through anything but mappings."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def nested_map(value: Any, *path: str) -> dict[str, Any]:
    """The mapping at a path of keys, or an empty one."""
    found = nested_get(value, *path)
    return found if isinstance(found, dict) else {}


def mappings_in(value: Any, *path: str) -> list[dict[str, Any]]:
    """The mappings in the list at a path of keys. Without a list there, it is empty."""
    found = nested_get(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []
