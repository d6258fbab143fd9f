"""`inputs` and `inputsFrom`, combined into the one list over which `resources` is rendered."""

import itertools
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import orjson

from trimtab.health.rules import assess
from trimtab.model import names
from trimtab.model.api.instance import Instance
from trimtab.model.errors import Failure, Failures, MissingObject, Reason
from trimtab.model.identity import Obj, Ref
from trimtab.model.limits import PERMUTED_INPUTS
from trimtab.model.masking import MASK, Masker
from trimtab.model.reader import Reader
from trimtab.model.unstructured import nested_get
from trimtab.render.manifest import render_failure

_KIND = "InputProvider"
_INLINE = "inline"
_MAX_SHOWN_LENGTH = 160


class ResourceInput(NamedTuple):
    """One input over which `resources` is rendered, with the place that it came from."""

    value: Obj
    location: str
    """`inputs[2]`, or `tenants[2]` for a provider's."""

    def describe(self, masker: Masker, secret_keys: Collection[str] = ()) -> str:
        first = {"name": self.value["name"]} if "name" in self.value else {}
        hidden = {key: MASK for key in self.value if key in secret_keys}
        text = masker.mask(orjson.dumps(first | self.value | hidden).decode())
        return f"{self.location} {text if len(text) <= _MAX_SHOWN_LENGTH else text[:_MAX_SHOWN_LENGTH] + '…'}"


async def read_providers(instance: Instance, reader: Reader) -> dict[str, list[Obj]]:
    """The inputs of each provider, in the order of their names. One that is not Ready never counts as empty."""
    namespace = instance.owner.namespace
    providers: dict[str, Obj | None] = {}
    for entry in instance.spec.inputs_from:
        if entry.name:
            providers[entry.name] = await reader.get(names.API_VERSION, _KIND, namespace, entry.name)
        else:
            matched = await reader.list(names.API_VERSION, _KIND, namespace, str(entry.selector))
            providers |= {each["metadata"]["name"]: each for each in matched}
    failures = [
        problem
        for name in sorted(providers)
        if (problem := _provider_problem(Ref(names.GROUP, _KIND, namespace, name), providers[name]))
    ]
    if failures:
        raise Failures(failures)
    return {name: nested_get(providers[name], "status", "inputs") or [] for name in sorted(providers)}


def combine_inputs(inline: list[Obj] | None, by_provider: dict[str, list[Obj]], strategy: str) -> list[ResourceInput]:
    lists = [(name, _numbered(name, inputs)) for name, inputs in by_provider.items()]
    if inline is not None:
        lists.insert(0, (_INLINE, _numbered("inputs", inline)))
    if strategy == "Permute" and lists:
        return _product(lists)
    _check_count(sum(len(inputs) for _, inputs in lists))
    return [each for _, inputs in lists for each in inputs]


def _provider_problem(ref: Ref, provider: Obj | None) -> Failure | None:
    if provider is None:
        return MissingObject(Reason.DEPENDENCY_NOT_READY, ref, "inputsFrom")
    health = assess(provider)
    return (
        None if health.healthy else Failure(Reason.DEPENDENCY_NOT_READY, f"is not Ready: {health.message}", subject=ref)
    )


def _numbered(name: str, inputs: list[Obj]) -> list[ResourceInput]:
    return [ResourceInput(value, f"{name}[{index}]") for index, value in enumerate(inputs)]


def _product(lists: Sequence[tuple[str, list[ResourceInput]]]) -> list[ResourceInput]:
    factors = dict(lists)
    if len(factors) < len(lists):
        message = f"with Permute, input.{_INLINE} stands for spec.inputs. Rename the provider {_INLINE}."
        raise render_failure("spec.inputsFrom", message)
    _check_count(math.prod(map(len, factors.values())))
    return [
        ResourceInput(
            dict(zip(factors, (each.value for each in chosen), strict=True)), " & ".join(e.location for e in chosen)
        )
        for chosen in itertools.product(*factors.values())
    ]


def _check_count(count: int) -> None:
    if count > PERMUTED_INPUTS:
        raise render_failure("spec.inputs", f"there are {count:,} inputs in all, past the limit of {PERMUTED_INPUTS:,}")
