"""Reads the refs and commits that a local clone holds. It dials no server, and writes nothing into the clone."""

import os
import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from trimtab.model.derived.git_refs import normalise_url
from trimtab.model.limits import Limits
from trimtab.sources.git.export import export_commit, init_bare_repository
from trimtab.sources.git.program import GitProgram
from trimtab.sources.git.refs import GitRefs
from trimtab.sources.resolved import Download
from trimtab.sources.unpacked.integrity import DirectoryContents

_GIT_SECONDS = 120
_USUAL_DEFAULT_BRANCHES = ("main", "master")


@dataclass(frozen=True)
class GitHistory:
    """What a clone knows of the repository at one URL."""

    directory: Path
    objects: Path
    refs: GitRefs
    """Named as the server names them. A branch is where it was last fetched, else where the local one is."""
    default_branch: str | None
    checked_out_branch: str | None

    @classmethod
    def read(cls, directory: Path, url: str) -> "GitHistory | None":
        """The history, or None unless the directory is the top of a clone. It blocks."""
        objects = (directory / ".git").exists() and _git(directory, "rev-parse", "--git-path", "objects")
        if not objects:
            return None
        tracking = f"refs/remotes/{_remote_for(directory, url)}/"
        commits, default = {}, None
        # They are sorted by name, so what was fetched replaces a local branch.
        for line in _git(directory, "for-each-ref", "--format=%(refname) %(objectname) %(*objectname) %(symref)"):
            name, target, peeled, symbolic = line.split(" ")
            if name == f"{tracking}HEAD":
                default = symbolic.removeprefix(tracking) or None
            elif name.startswith(tracking):
                commits[f"refs/heads/{name.removeprefix(tracking)}"] = target
            elif name.startswith(("refs/heads/", "refs/tags/")):
                commits[name] = peeled or target
        default = default or next((each for each in _USUAL_DEFAULT_BRANCHES if f"refs/heads/{each}" in commits), None)
        refs = GitRefs.of(commits.get(f"refs/heads/{default}"), commits, {})
        checked_out = _git(directory, "symbolic-ref", "--quiet", "HEAD")
        branch = checked_out[0].removeprefix("refs/heads/") if checked_out else None
        return cls(directory, directory / objects[0], refs, default, branch)

    def has_files_of(self, commit: str) -> bool:
        """Whether the commit is here with all its files, which a shallow or partial clone may lack. It blocks."""
        listed = _git(self.directory, "rev-list", "--objects", "--no-walk", "--missing=print", f"{commit}^{{commit}}")
        return bool(listed) and not any(line.startswith("?") for line in listed)

    def download(self, commit: str, limits: Limits) -> Download:
        return Download(("git history", str(self.objects), commit), partial(self._check_out, commit, limits))

    async def _check_out(self, commit: str, limits: Limits, into: Path, work_dir: Path) -> DirectoryContents:
        """Write out a commit's files.

        It goes through a repository that only borrows the objects, so that the clone's settings change no file.
        """
        git = GitProgram(work_dir, str(self.directory), _GIT_SECONDS)
        subject = f"{self.directory} at {commit[:12]}"
        await init_bare_repository(git, commit, limits, subject)
        (work_dir / "repository/objects/info/alternates").write_bytes(os.fsencode(self.objects) + b"\n")
        return await export_commit(git, commit, into, limits, subject)


def unignored_files(directory: Path) -> list[str]:
    """The files that Git tracks or would add, less new ones in hidden directories. Outside a clone, none."""
    arguments = "--work-tree=.", "ls-files", "--cached", "--others", "--exclude-standard", "--exclude=.*/", "-z"
    return _git(directory, *arguments, separator="\0") if (directory / ".git").exists() else []


def _remote_for(directory: Path, url: str) -> str:
    """The remote that has this URL, or else `origin`."""
    for line in _git(directory, "config", "--local", "--get-regexp", r"^remote\..*\.url$"):
        key, _, value = line.partition(" ")
        if normalise_url(value) == normalise_url(url):
            return key.removeprefix("remote.").removesuffix(".url")
    return "origin"


def _git(directory: Path, *arguments: str, separator: str = "\n") -> list[str]:
    """The lines that git prints, or none if it fails."""
    # A Git hook's variables would name another repository, and a partial clone would fetch what it lacks.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
    command = ["git", "--git-dir=.git", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(
            command, cwd=directory, env=environment, capture_output=True, timeout=_GIT_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return os.fsdecode(done.stdout).split(separator)[:-1]
