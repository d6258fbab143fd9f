"""Turns an unpacked source into a later version of itself, at a cost that follows the change."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from trimtab.sources.resolved import ContentChange
from trimtab.sources.unpacked.integrity import CacheCorrupted, Checksums, file_fact, listing_fact, read_fact


class UpdatedDirectory(NamedTuple):
    """A directory after a change."""

    checksums: Checksums
    changed: set[str]
    """Each file that was written or removed, and each directory in which an entry came or went."""


def apply_change(root: Path, checksums: Checksums, change: ContentChange, written: Path) -> UpdatedDirectory:
    """Remove files from `root`, and move others in from `written`. It blocks.

    What it builds on is checked first, and raises `CacheCorrupted`. All else keeps its checksum, so that damage there
    is still found when it is read.
    """
    files = {*change.removed, *change.written}
    before = _verified_facts(root, checksums, files | _ancestors(files))
    listings = {name: set(names) for name, (_, names) in before.items() if names is not None}
    changed = set(files)
    for name in change.removed:
        (root / name).unlink()
        changed |= _remove_from_listings(root, name, listings)
    for name in change.written:
        changed |= _add_to_listings(name, listings)
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (written / name).replace(root / name)
    after = {name: file_fact(digest) for name, digest in change.written.items()}
    after |= {name: listing_fact(names) for name, names in listings.items()}
    for name in after:
        os.utime(root / name, (checksums.modified, checksums.modified))
    return UpdatedDirectory(checksums.replace({name: fact for name, (fact, _) in before.items()}, after), changed)


def link_copy(original: Path, copy: Path) -> None:
    """Copy a directory with hard links in the place of its files, which are only ever replaced and never edited."""
    shutil.copytree(original, copy, symlinks=True, copy_function=os.link)


def _verified_facts(root: Path, checksums: Checksums, names: set[str]) -> dict[str, tuple[bytes, list[str] | None]]:
    """The fact of each name that exists, with the entries of a directory."""
    facts: dict[str, tuple[bytes, list[str] | None]] = {}
    for name in sorted(names):  # A directory comes before what is in it.
        parent, _, last = name.rpartition("/")
        if name and last not in ((facts[parent][1] or ()) if parent in facts else ()):
            continue
        facts[name] = read_fact(root, name)
        if not checksums.contains(name, facts[name][0]):
            raise CacheCorrupted(name)
    return facts


def _remove_from_listings(root: Path, name: str, listings: dict[str, set[str]]) -> set[str]:
    """Take a name out of its directory, and return the directories that change.

    One that becomes empty is removed, as Git has none.
    """
    parent, _, last = name.rpartition("/")
    if last not in listings.get(parent, ()):
        raise CacheCorrupted(name)
    listings[parent].remove(last)
    if listings[parent] or not parent:
        return {parent}
    del listings[parent]
    (root / parent).rmdir()
    return {parent} | _remove_from_listings(root, parent, listings)


def _add_to_listings(name: str, listings: dict[str, set[str]]) -> set[str]:
    """Add a name to its directory, and return the directories that change."""
    parent, _, last = name.rpartition("/")
    if last in listings.setdefault(parent, set()):
        return set()
    listings[parent].add(last)
    return {parent} | (_add_to_listings(parent, listings) if parent else set())


def _ancestors(names: Iterable[str]) -> set[str]:
    return {"/".join(parts[:depth]) for name in names for parts in [name.split("/")] for depth in range(len(parts))}
