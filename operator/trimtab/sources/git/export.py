"""Writes out a commit's files from a bare repository, exactly as they are stored and within the limits."""

import os
from dataclasses import replace
from pathlib import Path

from trimtab.model.derived.git_refs import hash_algorithm_of
from trimtab.model.limits import KIB, MIB, Limits
from trimtab.model.runtime.threads import run_in_thread
from trimtab.sources.errors import list_some, unavailable
from trimtab.sources.git.program import DiskQuota, GitAccess, GitError, GitProgram
from trimtab.sources.git.transport import explain_git_error
from trimtab.sources.unpacked import archive
from trimtab.sources.unpacked.integrity import DirectoryContents

# The files as they are stored, whatever the repository's .gitattributes would have `git archive` do.
_VERBATIM = "* -export-ignore -export-subst -text -ident -filter -working-tree-encoding\n"
_SUBMODULE_MODE = "160000"


def _unpack(packed: Path, listing: Path, tree: archive.DirectoryWriter) -> DirectoryContents:
    """Unpack a commit's archive. It has a submodule as an empty directory, so the listing says what must be there."""
    tree.add_archive(packed)
    files = set()
    for line in os.fsdecode(listing.read_bytes()).split("\0")[:-1]:
        mode, _, name = line.partition("\t")
        if mode.startswith(_SUBMODULE_MODE):
            tree.add_submodule(name, mode.split()[-1])
        else:
            files.add(name)
    contents = tree.finish()
    if missing := files - contents.files.keys() - contents.links.keys():
        raise unavailable(
            tree.subject, f"git did not hand over all of its files. Missing: {list_some(sorted(missing))}."
        )
    return contents


async def init_bare_repository(git: GitProgram, commit: str, limits: Limits, subject: str) -> None:
    """Make an empty repository in git's working directory, of the format that the commit needs."""
    await run_locally(
        git, limits, subject, "init", "--bare", "--template=", f"--object-format={hash_algorithm_of(commit)}"
    )
    (git.work / "repository/info").mkdir(exist_ok=True)
    (git.work / "repository/info/attributes").write_text(_VERBATIM)


async def export_commit(git: GitProgram, commit: str, into: Path, limits: Limits, subject: str) -> DirectoryContents:
    """Write out the files of a commit which that repository has."""
    try:
        await run_locally(git, limits, subject, "ls-tree", "-r", "-z", f"{commit}^{{commit}}", output="listing")
        await run_locally(git, limits, subject, "archive", "--format=tar", f"{commit}^{{commit}}")
    except GitError as error:
        raise unavailable(subject, f"cannot read this commit: {explain_git_error(error)}") from None
    tree = archive.DirectoryWriter(into, limits, subject)
    return await run_in_thread(_unpack, git.work / "output", git.work / "listing", tree)


async def run_locally(git: GitProgram, limits: Limits, subject: str, *arguments: str, output: str = "output") -> None:
    """Run a git command that needs no server. Its output goes to a file of that name in git's working directory."""
    max_bytes = (limits.download_mib + limits.unpacked_mib) * MIB + limits.files * 2 * KIB
    quota = DiskQuota(git.work, max_bytes, archive.too_large(subject, limits))
    # Local work gives no sign of progress, and has no server that could hang.
    await replace(git, timeout=600).run(*arguments, quota=quota, output=git.work / output, access=GitAccess())
