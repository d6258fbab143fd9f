"""Runs the real `kustomize build`."""

import asyncio
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from trimtab.model.encoding.yaml_reader import load_documents
from trimtab.model.encoding.yaml_writer import dump, dump_documents
from trimtab.model.identity import Obj
from trimtab.model.runtime.programs import find_program
from trimtab.model.runtime.threads import run_in_thread
from trimtab.render.budget import RenderBudget
from trimtab.render.manifest import render_failure
from trimtab.render.process.runner import ProgramResult, ProgramRunner
from trimtab.render.renderers.kustomize import merge_schema
from trimtab.render.source_tree import SourceTree

# Should a remote base ever get past the check, git may not fetch it.
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "none"}
_MAX_MESSAGE_LENGTH = 2000
_SCHEMA_FILE = "merge-schema.json"
# After Helm's own complaint, Kustomize repeats the whole command line.
_HELM_COMMAND = re.compile(r"(Use --debug flag[^\n]*\s*)?: unable to run: '.*", re.DOTALL)


async def build(
    runner: ProgramRunner,
    budget: RenderBudget,
    directory: Path,
    subject: str,
    shorten_paths: Callable[[str], str],
    helm_environment: Mapping[str, str] | None = None,
    *,
    with_merge_schema: bool = False,
) -> bytes:
    """What Kustomize prints. It may run Helm only if it is given an environment for that.

    `with_merge_schema` is for a build that has patches, and that gives the same objects as the base of another.
    """
    # Kustomize's own restriction forbids `../file`. The kustomizations have been checked instead.
    flags = ["--load-restrictor=LoadRestrictionsNone"]
    if helm_environment:
        flags += ["--enable-helm", f"--helm-command={find_program('helm')}"]

    async def run(top: Path) -> ProgramResult:
        return await runner.run(
            budget, "kustomize", ["build", *flags, str(top)], _ENVIRONMENT | {**(helm_environment or {})}
        )

    if with_merge_schema:
        with budget.scratch() as scratch:
            if await run_in_thread(_write_parent, scratch, directory) and (outcome := await run(scratch)).ok:
                return outcome.stdout
    # An error is worded best by a build of the user's own files alone.
    if (outcome := await run(directory)).ok:
        return outcome.stdout
    message = re.split(r"(?m)^Error: ", outcome.stderr, maxsplit=1)[-1].partition("\ngoroutine ")[0]
    message = shorten_paths(_HELM_COMMAND.sub("", message).removeprefix("Error: "))
    raise render_failure(subject, " ".join(message.split())[:_MAX_MESSAGE_LENGTH])


def _write_parent(parent: Path, directory: Path) -> bool:
    """Write a kustomization that adds nothing to the directory but the merge schema, if this Kustomize can use that."""
    if not (openapi := _write_merge_schema(parent)):
        return False
    base = f"./{os.path.relpath(directory.resolve(), parent.resolve())}"
    (parent / "kustomization.yaml").write_text(dump({"resources": [base]} | openapi), "utf-8")
    return True


def _write_merge_schema(directory: Path) -> Obj:
    """Write the merge schema, and return the kustomization's field that names it. It is empty if there is none."""
    if (schema := merge_schema.schema_for(find_program("kustomize"))) is None:
        return {}
    (directory / _SCHEMA_FILE).write_bytes(schema)
    return {"openapi": {"path": _SCHEMA_FILE}}


def helm_environment(scratch: Path, namespace: str) -> dict[str, str]:
    """The variables that keep Helm from any cluster, and its values files within the scratch directory."""
    return {"KUBECONFIG": os.devnull, "HELM_NAMESPACE": namespace, "TMPDIR": str(scratch)}


async def patch(runner: ProgramRunner, budget: RenderBudget, objects: list[Obj], text: str, subject: str) -> list[Obj]:
    """Each of the objects after the patch, in their order; none if it deletes them."""
    # As the value of `patch`, no text is taken for a path or a URL.
    return await transform(runner, budget, objects, {"patches": [{"target": {"name": ".*"}, "patch": text}]}, subject)


async def transform(
    runner: ProgramRunner, budget: RenderBudget, objects: list[Obj], fields: Obj, subject: str
) -> list[Obj]:
    """The objects, in their order, after a kustomization with these fields."""
    with budget.scratch() as scratch:
        await run_in_thread(write_kustomization, scratch, objects, fields)
        output = await build(runner, budget, scratch, subject, SourceTree.at(scratch).shorten_paths)
    return await asyncio.to_thread(load_documents, output, subject)


def write_kustomization(directory: Path, objects: list[Obj], fields: Obj) -> None:
    """Write a kustomization of these objects, which keeps their order."""
    directory.mkdir(exist_ok=True)
    (directory / "objects.yaml").write_text(dump_documents(objects), "utf-8")
    own: Obj = {"resources": ["objects.yaml"], "sortOptions": {"order": "fifo"}}
    if "patches" in fields:
        own |= _write_merge_schema(directory)
    (directory / "kustomization.yaml").write_text(dump(own | fields), "utf-8")
