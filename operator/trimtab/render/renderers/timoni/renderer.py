"""The renderer of Timoni modules, which runs the real `cue`."""

import asyncio
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

import orjson
from cachetools import LRUCache

from trimtab.model.encoding.yaml_reader import load_documents
from trimtab.model.identity import Obj
from trimtab.model.limits import MIB
from trimtab.model.runtime.packages import find_or_fetch_program
from trimtab.model.runtime.threads import run_in_thread
from trimtab.render.inputs.values import merge_values
from trimtab.render.manifest import Manifest, render_failure
from trimtab.render.process.private_copy import PrivateCopy
from trimtab.render.process.runner import ProgramRunner
from trimtab.render.renderers.renderer import RendererOutput, RenderJob
from trimtab.render.renderers.timoni.steps import manifests_of_steps
from trimtab.render.source_tree import SourceTree
from trimtab.sources.versions import is_complete

_ENTRY, _VALUES = "timoni.cue", "values.cue"
_NO_VERSION = "0.0.0-devel"
# cue refuses a tag that no field takes, and a module need not take them all.
_TAGS_FILE = "package main\n_trimtab: {a: _ @tag(name), b: _ @tag(namespace), c: _ @tag(mv), d: _ @tag(kv)}\n"
_LANGUAGE = re.compile(rb'^\s*"?language"?\s*:', re.MULTILINE)
_OLDEST_LANGUAGE = b'\nlanguage: version: "v0.9.0"\n'
_PLACE_IN_VALUES = re.compile(r"    \./values\.cue:[0-9:]+")
_MAX_MESSAGE_LENGTH = 2000


class TimoniRenderer:
    """Builds a module in a private copy, in which the values have replaced `values.cue`.

    `cue export` opens no file outside the module, so it is spared the fork that confining it would take.
    """

    def __init__(self, runner: ProgramRunner) -> None:
        self._runner = runner
        self._defaults: LRUCache[bytes, bytes] = LRUCache(MIB, getsizeof=len)
        """The JSON of a `values.cue`, by that file's hash."""

    def detect(self, tree: SourceTree, directory: Path) -> bool:
        return tree.exists(directory / _ENTRY) and tree.is_directory(directory / "cue.mod")

    async def render(self, job: RenderJob) -> RendererOutput:
        if not self.detect(job.tree, job.directory):
            raise render_failure(job.tree.display_name(job.directory), "needs timoni.cue and cue.mod/ to be a module")
        with job.budget.scratch() as scratch:
            module = scratch / "module"
            await run_in_thread(_copy_module, job, module)
            if job.release.values:
                values = merge_values(await self._default_values(job, scratch), job.release.values)
                (module / _VALUES).write_bytes(b"package main\nvalues: " + orjson.dumps(values) + b"\n")
            # Timoni reads its objects as YAML too, which keeps CUE's bytes as they are. JSON would encode them.
            arguments = [".:main", "--expression=timoni.apply", "--out=yaml", *_tags(job)]
            output = await self._export(job, module, arguments, _ENTRY)
        return RendererOutput(await asyncio.to_thread(_parse_output, job, output))

    async def _default_values(self, job: RenderJob, scratch: Path) -> Obj:
        """Evaluate `values.cue`. Unified with the user's values, its defaults would clash instead of giving way."""
        file = job.directory / _VALUES
        if not job.tree.exists(file):
            return {}
        text = job.tree.read(file)
        key = hashlib.sha256(text).digest()
        if (exported := self._defaults.get(key)) is None:
            # Alone in a directory, the file can depend on nothing but its own text.
            (alone := scratch / "defaults").mkdir()
            (alone / "cue.mod").mkdir()
            (alone / "cue.mod/module.cue").write_bytes(b'module: "trimtab.dev/defaults"' + _OLDEST_LANGUAGE)
            (alone / _VALUES).write_bytes(text)
            exported = await self._export(job, alone, [_VALUES, "--expression=values", "--out=json"], _VALUES)
            if len(exported) < self._defaults.maxsize:
                self._defaults[key] = exported
        defaults = next(iter(load_documents(exported, job.tree.display_name(file))), None)
        if not isinstance(defaults, dict):
            raise render_failure(job.tree.display_name(file), "values must be a struct")
        return defaults

    async def _export(self, job: RenderJob, directory: Path, arguments: Sequence[str], file: str) -> bytes:
        cue = await asyncio.to_thread(find_or_fetch_program, "cue")
        environment = self._runner.go_settings | {"CUE_REGISTRY": "none", "HOME": str(directory.parent)}
        result = await self._runner.run(
            job.budget, cue, ["export", *arguments], environment, name="cue", directory=directory, bare=True
        )
        if not result.ok:
            prefix = job.tree.display_name(job.directory / "_").removesuffix("_")
            message = result.stderr.replace(f"{directory}/", "./")
            if job.release.values and file != _VALUES:
                message = _PLACE_IN_VALUES.sub(" (the merged values)", message)
            message = message.replace("    ./", f" {prefix}")
            subject = job.tree.display_name(job.directory / file)
            raise render_failure(subject, " ".join(message.split())[:_MAX_MESSAGE_LENGTH])
        return result.stdout


def _copy_module(job: RenderJob, module: Path) -> None:
    PrivateCopy(job.tree, job.directory, job.budget).write(job.directory, module)
    (module / "trimtab-tags.cue").write_text(_TAGS_FILE)
    (module / "cue.mod/local-module.cue").unlink(missing_ok=True)  # It may name any directory as a dependency.
    # Timoni takes a module from before CUE had language versions, and cue itself does not.
    declaration = module / "cue.mod/module.cue"
    if declaration.is_file() and not _LANGUAGE.search(text := declaration.read_bytes()):
        declaration.write_bytes(text + _OLDEST_LANGUAGE)


def _tags(job: RenderJob) -> list[str]:
    version = job.version.removeprefix("v")
    tags = {
        "name": job.release.name,
        "namespace": job.release.namespace,
        "mv": version if is_complete(version) else _NO_VERSION,
        "kv": job.release.cluster.version.removeprefix("v"),
    }
    return [f"--inject={name}={value}" for name, value in tags.items()]


def _parse_output(job: RenderJob, output: bytes) -> list[Manifest]:
    job.budget.spend_bytes(len(output))
    file = job.tree.display_name(job.directory / _ENTRY)
    return manifests_of_steps(job.budget, next(iter(load_documents(output, f"{file} (built)")), {}), file)
