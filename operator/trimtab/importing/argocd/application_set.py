"""Turns an ApplicationSet into InputProviders and an Instance that renders one nested Instance for each input."""

from collections.abc import Sequence

from trimtab.importing.argocd.application import FINALIZER, convert_application
from trimtab.importing.argocd.generators import InputGenerator, read_generator, select
from trimtab.importing.argocd.parameters import TemplateParameters
from trimtab.importing.argocd.secrets import ArgoSecrets
from trimtab.importing.converter import Converter
from trimtab.importing.fields import Fields, present
from trimtab.importing.instances import map_text, merge, new_object, read_metadata
from trimtab.model.identity import Obj


def convert_application_set(converter: Converter, secrets: ArgoSecrets, obj: Fields) -> list[Obj]:
    metadata, spec = read_metadata(obj), obj.sub("spec")
    spec.needless("expressions take the place of templates", "goTemplate", "goTemplateOptions")
    if "templatePatch" in spec:
        raise spec.refuse("templatePatch", "is a template of YAML, which has no equivalent")
    entries = spec.each("generators")
    is_matrix = len(entries) == 1 and "matrix" in entries[0]
    if is_matrix:
        entries = entries[0].sub("matrix").each("generators")
    template = spec.mapping("template")
    if len(entries) == 1 and not is_matrix:
        settings = next((entries[0].sub(key) for key in entries[0].data if key != "selector"), None)
        template = _overridden(template, settings.mapping("template") if settings else {})
    generators = [read_generator(secrets, each) for each in entries]
    if not generators or any("{{" in str(each.providers) for each in generators):
        raise spec.refuse("generators", "must not be empty, and none can take another's parameters")
    inputs, providers, variables = _inputs(spec, metadata, generators, is_matrix)
    parameters = TemplateParameters(secrets, spec, list(zip(generators, variables, strict=True)), is_matrix)
    policy = spec.sub("syncPolicy")
    template = parameters.to_placeholders(template)
    if not policy.take("preserveResourcesOnDeletion"):
        template = merge(template, {"metadata": {"finalizers": [FINALIZER]}})
    fields = Fields(spec.tracker, spec.document, (*spec.path, "template"), template)
    child = convert_application(converter, secrets, fields, parameters.clusters(template))
    result = inputs | {"resources": [map_text(child, parameters.to_expressions)]}
    # An ApplicationSet removes its last Application too.
    applications = policy.text("applicationsSync", "sync")
    result["prunePolicy"] = "Always" if applications in ("sync", "create-delete") else "Never"
    if applications in ("create-only", "create-delete"):
        policy.skip("applicationsSync", "forbids updates, and nested Instances are always updated")
    metadata["name"] = converter.new_name("ApplicationSet", metadata["name"])
    return [new_object("Instance", metadata, result), *providers]


def _overridden(template: Obj, override: Obj) -> Obj:
    """The template with a generator's own. That has to spell out the required fields, and leaves them empty."""
    changes = {
        key: _overridden(template[key], each)
        if isinstance(each, dict) and isinstance(template.get(key), dict)
        else each
        for key, each in override.items()
    }
    return template | present(**changes)


def _inputs(
    spec: Fields, metadata: Obj, generators: Sequence[InputGenerator], is_matrix: bool
) -> tuple[Obj, list[Obj], list[str]]:
    """The Instance's fields for its inputs, its providers, and the CEL for each generator's input."""
    inline: list[Obj] = []
    providers: list[Obj] = []
    variables = []
    for generator in generators:
        specs, variable = generator.providers, "input.inline"
        if generator.kind == "list" and is_matrix and inline:
            specs = [{"static": generator.elements}]
        else:
            inline += generator.elements
        if is_matrix and len(specs) > 1:
            raise spec.refuse("generators", "has a matrix over several globs of one generator, which has no equivalent")
        for each in specs:
            name = metadata["name"] + (f"-{len(providers) + 1}" if providers else "")
            providers.append(new_object("InputProvider", present(name=name, namespace=metadata.get("namespace")), each))
            variable = select("input", name)
        variables.append(variable if is_matrix else "input")
    fields = present(inputs=inline, inputsFrom=[{"name": each["metadata"]["name"]} for each in providers])
    return (fields or {"inputs": []}) | present(inputStrategy=is_matrix and "Permute"), providers, variables
