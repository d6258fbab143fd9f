"""`git.submodules`: a commit's files together with those of its submodules, as one entry of the cache."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from trimtab.model.api.source_spec import GitSource
from trimtab.model.derived.git_refs import is_commit
from trimtab.model.errors import Failure, Reason
from trimtab.model.limits import MIB
from trimtab.model.runtime.threads import run_in_thread
from trimtab.sources.errors import invalid_content
from trimtab.sources.git.repository import GitResolver
from trimtab.sources.remote.address import Address
from trimtab.sources.remote.context import FetchContext
from trimtab.sources.remote.credentials import Credentials
from trimtab.sources.resolved import Download
from trimtab.sources.unpacked import archive, placeholders
from trimtab.sources.unpacked.integrity import DirectoryContents

MODULES_FILE = ".gitmodules"

_MAX_DEPTH = 10
_MAX_SUBMODULES = 200
_SECTION = re.compile(r"^\s*\[\s*submodule\b.*\]", re.MULTILINE | re.IGNORECASE)
_SETTING = re.compile(r'^[ \t]*(\w+)[ \t]*=[ \t]*(?:"([^"\n]*)"|([^#;\n]*))', re.MULTILINE)


@dataclass(frozen=True)
class _Checkout:
    """One commit of one repository, and where its files go."""

    address: Address
    credentials: Credentials
    download: Download
    prefix: str = ""
    depth: int = 0


def with_submodules(download: Download, url: str, credentials: Credentials, remote: FetchContext) -> Download:
    """The download of the same commit in which each submodule is checked out."""
    address = Address.from_spec(url, "https", "http", "ssh")
    top = _Checkout(address, credentials.with_url_fallback(address), download)
    return Download(("with submodules", *download.key), partial(_fill, top, remote))


async def _fill(top: _Checkout, remote: FetchContext, into: Path, _: Path) -> DirectoryContents:
    writer = archive.DirectoryWriter(into, remote.limits, f"{top.address} with its submodules")
    await _SubmoduleCopier(writer, remote).copy(top)
    return await run_in_thread(writer.finish)


@dataclass
class _SubmoduleCopier:
    """Copies commits out of the cache, so that a submodule which has not moved is not fetched again."""

    writer: archive.DirectoryWriter
    remote: FetchContext
    count: int = field(default=0, init=False)

    async def copy(self, checkout: _Checkout) -> None:
        # An entry that an earlier release has cached does not say at which commits its submodules are.
        download = replace(checkout.download, key=("superproject", *checkout.download.key))
        async with self.remote.cache.open(download) as root:
            submodules = await run_in_thread(self._copy_files, root, checkout.prefix)
        for path, url, commit in submodules:
            self.count += 1
            subject = f"submodule {checkout.prefix}{path}"
            if checkout.depth == _MAX_DEPTH or self.count > _MAX_SUBMODULES:
                message = f"passes the limit of {_MAX_SUBMODULES} submodules, nested {_MAX_DEPTH} deep"
                raise invalid_content(subject, message)
            try:
                await self.copy(await self._checkout_of(checkout, path, url, commit))
            except Failure as failure:
                # A bad URL is the repository's fault, and not the spec's.
                reason = Reason.SOURCE_FAILED if failure.reason is Reason.INVALID_SPEC else failure.reason
                raise Failure(reason, str(failure), subject=subject, retry=failure.retry) from None

    async def _checkout_of(self, parent: _Checkout, path: str, url: str, commit: str) -> _Checkout:
        url = _absolute_url(url, parent.address)
        address = Address.from_spec(url, "https", "http", "ssh")
        credentials = parent.credentials if parent.address.shares_credentials_with(address) else Credentials()
        resolved = await GitResolver(GitSource(url=url, ref=commit), credentials, self.remote).resolve(0)
        assert isinstance(resolved.content, Download)
        return _Checkout(address, credentials, resolved.content, f"{parent.prefix}{path}/", parent.depth + 1)

    def _copy_files(self, root: Path, prefix: str) -> list[tuple[str, str, str]]:
        """Copy all but the submodules that are to be fetched, and return the path, URL and commit of each of those."""
        urls, submodules = _submodule_urls(root / MODULES_FILE), []
        for file in _files_below(root):
            name = file.relative_to(root).as_posix()
            parent = posixpath.dirname(name)
            if file.is_symlink():
                self.writer.add_link(prefix + name, str(file.readlink()))
            elif file.name == placeholders.SUBMODULE_FILE and parent in urls and (commit := _commit_in(file)):
                submodules.append((parent, urls[parent], commit))
            else:
                self.writer.add_file(prefix + name, file)
        return sorted(submodules)


def _files_below(directory: Path) -> Iterator[Path]:
    with os.scandir(directory) as found:
        entries = list(found)
    for entry in entries:
        yield from _files_below(Path(entry)) if entry.is_dir(follow_symlinks=False) else [Path(entry)]


def _commit_in(placeholder: Path) -> str | None:
    with placeholder.open(errors="replace") as file:
        return text if is_commit(text := file.read(100)) else None


def _submodule_urls(file: Path) -> dict[str, str]:
    """The URL of each submodule by its path, less those that Git would not check out."""
    if file.is_symlink() or not file.is_file():
        return {}
    with file.open(encoding="utf-8", errors="replace") as opened:
        sections = _SECTION.split(opened.read(MIB))[1:]
    settings = [{key.lower(): quoted or bare.strip() for key, quoted, bare in _SETTING.findall(s)} for s in sections]
    wanted = [each for each in settings if each.get("path") and each.get("url") and each.get("update") != "none"]
    return {posixpath.normpath(each["path"]): each["url"] for each in wanted}


def _absolute_url(url: str, parent: Address) -> str:
    """A submodule's whole URL. A URL that starts with a dot is relative to the superproject's, taken as a directory."""
    if not url.startswith(("./", "../")):
        return url
    return replace(parent, path=posixpath.normpath(posixpath.join(parent.path, url))).url
