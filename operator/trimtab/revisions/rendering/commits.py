"""Tells what a commit changes: any of the files that an Instance has read, or that those nested in it have."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from trimtab.model.api.status import ReadFiles
from trimtab.model.derived.nested_reads import NestedReads
from trimtab.model.encoding.digest import digest_of
from trimtab.model.graph import reachable
from trimtab.model.identity import Ref
from trimtab.render.prepare import RemoteOrigin, RenderInputs
from trimtab.sources.cache.path_digests import PathDigests
from trimtab.sources.manager import SourceManager
from trimtab.sources.unpacked.integrity import CacheCorrupted

# The paths are kept in the status.
_MAX_PATHS = 100

Children = Mapping[Ref, Sequence[NestedReads | None]]
"""Each child that inherits the commit, with its own reads and then those below it. None stands for unknown ones."""


class TouchedChildren(NamedTuple):
    """The children for which a commit has other files than they, or those below them, were last rendered from."""

    refs: frozenset[Ref] = frozenset()
    digest: str | None = None
    """The digest of those files at the commit. It changes only if a commit brings these children more."""
    first: frozenset[Ref] = frozenset()
    """They and the Instances that they depend on, which are to get the commit ahead of the others."""


@dataclass(frozen=True)
class CommitComparer:
    """Compares what was read earlier with the commit that an Instance's source is at. In doubt, it has changed."""

    sources: SourceManager
    prepared: RenderInputs

    async def record(self, paths: Collection[str]) -> ReadFiles | None:
        """The record of a render that has read these paths. None if the source is no commit."""
        summary = summarise(paths)
        if (digests := await self._digests(summary)) is None:
            return None
        return ReadFiles(
            paths=summary, digest=digests.digest_of(summary), other_inputs=self.prepared.digest_without_commit
        )

    async def subject(self) -> str | None:
        """The first line of the commit's message."""
        digests = await self._digests(())
        return (digests.subject or None) if digests else None

    async def renders_the_same(self, reads: ReadFiles | None) -> bool:
        """Whether a render would have the very inputs and files that the recorded one had."""
        same_inputs = reads is not None and reads.other_inputs == self.prepared.digest_without_commit
        return reads is not None and same_inputs and await self.has_same_files(reads)

    async def has_same_files(self, reads: ReadFiles) -> bool:
        """Whether these paths have the same content at this commit."""
        digests = await self._digests(reads.paths)
        return digests is not None and digests.digest_of(reads.paths) == reads.digest

    async def touched(self, children: Children) -> TouchedChildren:
        """The children for which this commit has other files."""
        if not children:
            return TouchedChildren()
        digests = await self._digests(
            {path for all_ in children.values() for each in all_ if each for path in each.paths}
        )
        commit = self.prepared.source.digest if self.prepared.source else None

        def differences(reads: Sequence[NestedReads | None]) -> list[str | None]:
            known = [each for each in reads if each and each.digest]
            if digests is None or len(known) < len(reads):
                return [commit]
            return [now for each in known if (now := digests.digest_of(each.paths)) != each.digest]

        def dependencies(ref: Ref) -> frozenset[Ref]:
            own = next(iter(children.get(ref, ())), None)
            return own.dependencies if own else frozenset()

        changed = {ref: found for ref, reads in children.items() if (found := differences(reads))}
        digest = digest_of(sorted([str(ref), found] for ref, found in changed.items())) if changed else None
        first = frozenset(changed).union(*(reachable(ref, dependencies) for ref in changed))
        return TouchedChildren(frozenset(changed), digest, first)

    async def _digests(self, paths: Collection[str]) -> PathDigests | None:
        if not (self.prepared.instance.spec.git and isinstance(origin := self.prepared.origin, RemoteOrigin)):
            return None
        with suppress(CacheCorrupted):  # The damaged copy is gone then.
            return await self.sources.path_digests(origin.resolved, paths)
        return await self.sources.path_digests(origin.resolved, paths)


def summarise(paths: Collection[str], limit: int = _MAX_PATHS) -> list[str]:
    """At most `limit` paths that cover these. The fullest directories give way to `name/`, for all that is below."""
    kept = set(paths)
    while len(kept) > limit:
        counts = Counter(parent for path in kept if (parent := _parent(path)))
        fullest = max(counts, key=lambda name: (counts[name], name))
        kept = {path for path in kept if not (fullest == "./" or f"{path}/".startswith(fullest))} | {fullest}
    return sorted(kept)


def _parent(path: str) -> str | None:
    return None if path in (".", "./") else f"{path.rstrip('/').rpartition('/')[0] or '.'}/"
