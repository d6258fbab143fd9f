"""Turns the generators of an ApplicationSet into inputs and InputProviders, and their parameters into CEL."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from trimtab.importing.argocd.secrets import SECRET_TYPE, ArgoSecrets
from trimtab.importing.argocd.sources import login
from trimtab.importing.fields import Fields, present
from trimtab.importing.instances import merge
from trimtab.importing.layout import clean_path
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get

_PULL_REQUEST_PARAMETERS = {
    "number": "string(@.number)",
    "title": "@.title",
    "author": "@.author",
    "branch": "@.branch",
    "branch_slug": "slug(@.branch)",
    "head_sha": "@.commit",
    "head_short_sha": "@.commit.substring(0, 8)",
    "head_short_sha_7": "@.commit.substring(0, 7)",
}
_CLUSTER_PARAMETERS = {"name": "@.name", "nameNormalized": "slug(@.name)"}


@dataclass
class InputGenerator:
    """One generator: its inputs or the specs of its providers, and the CEL for each of its parameters."""

    kind: str
    parameter: Callable[[str], str | None]
    """The expression for a parameter's dotted name, with `@` for the input."""
    elements: list[Obj] = field(default_factory=list)
    providers: list[Obj] = field(default_factory=list)


def select(base: str, *keys: str) -> str:
    """CEL for a path of keys."""
    plain = r"(?!(in|as|if|for|let|var|null|true|false|package|namespace|import|function|const|loop)$)[A-Za-z_]\w*"
    return base + "".join(f".{key}" if re.fullmatch(plain, key) else f"[{quoted(key)}]" for key in keys)


def read_generator(secrets: ArgoSecrets, entry: Fields) -> InputGenerator:
    kind = next((key for key in ("list", "clusters", "git", "pullRequest") if key in entry), None)
    if kind is None:
        raise entry.refuse(next(iter(entry.data), ""), "is a generator that has no equivalent")
    if "selector" in entry:
        raise entry.refuse("selector", "has no equivalent but an InputProvider's filter")
    settings = entry.sub(kind)
    if kind == "list":
        return _list(settings)
    generator = {"clusters": _clusters, "git": _git, "pullRequest": _pull_requests}[kind](secrets, settings)
    if seconds := settings.text("requeueAfterSeconds"):
        generator.providers = [each | {"interval": f"{seconds}s"} for each in generator.providers]
    values, own = settings.mapping("values"), generator.parameter

    def with_values(name: str) -> str | None:
        value = values.get(name.removeprefix("values.")) if name.startswith("values.") else None
        if value is None:
            return own(name)
        # A value may name the generator's own parameters. They are the parts with an odd index.
        parts = re.split(r"\{\{ *\.?(.*?) *\}\}", str(value))
        terms = [own(each) if n % 2 else quoted(each) for n, each in enumerate(parts) if each or len(parts) == 1]
        text = " + ".join(filter(None, terms))
        return (f"({text})" if len(terms) > 1 else text) if all(terms) else None

    generator.parameter = with_values
    return generator


def quoted(text: str) -> str:
    """A CEL string. Its `@` are escaped, since that stands for the input here."""
    return "'" + json.dumps(text)[1:-1].replace("'", "\\'").replace("@", "\\x40") + "'"


def _list(settings: Fields) -> InputGenerator:
    if "elementsYaml" in settings:
        raise settings.refuse("elementsYaml", "has no equivalent")
    elements = settings.items("elements")

    def parameter(name: str) -> str | None:
        for keys in ([name], name.split(".")):
            if not elements or any(nested_get(each, *keys) is not None for each in elements):
                return select("@", *keys)
        return None

    return InputGenerator("list", parameter, elements=elements)


def _clusters(_: ArgoSecrets, settings: Fields) -> InputGenerator:
    selector = settings.mapping("selector")
    if not selector:
        settings.skip("", "also gave the cluster of Argo CD itself, which has no Secret. Add an Instance for that")

    def parameter(name: str) -> str | None:
        if found := re.fullmatch(r"metadata\.(labels|annotations)\.(.+)", name):
            return select("@", found[1], found[2])
        return _CLUSTER_PARAMETERS.get(name)

    objects = {"kind": "Secret", "selector": merge(selector, {"matchLabels": {SECRET_TYPE: "cluster"}})}
    return InputGenerator("clusters", parameter, providers=[{"objects": objects}])


def _git(secrets: ArgoSecrets, settings: Fields) -> InputGenerator:
    ref, of_files = settings.text("revision"), "files" in settings
    repository = present(url=settings.text("repoURL"), ref=ref != "HEAD" and ref)
    credentials = login(secrets, settings, "repoURL")
    entries = settings.each("files" if of_files else "directories")
    excluded = [_glob_as_pattern(clean_path(each.text("path"))) for each in entries if each.take("exclude")]
    condition = " && ".join(f"!input.path.matches({quoted(each)})" for each in excluded)
    kind = "gitFiles" if of_files else "gitDirectories"
    providers = [
        {kind: repository | {"glob": clean_path(each.text("path"))} | credentials} | present(filter=condition)
        for each in entries
        if not each.take("exclude")
    ]
    prefix = settings.text("pathParamPrefix")
    directory = "@.path.substring(0, @.path.lastIndexOf('/'))" if of_files else "@.path"
    basename = "@.path.split('/')[size(@.path.split('/')) - 2]" if of_files else "@.name"
    known = {"path": directory, "path.path": directory, "path.basename": basename}
    known["path.basenameNormalized"] = f"slug({basename})"
    if of_files:
        filename = "@.path.substring(@.path.lastIndexOf('/') + 1)"
        known |= {"path.filename": filename, "path.filenameNormalized": f"slug({filename})"}

    def parameter(name: str) -> str | None:
        if not prefix or name.startswith(f"{prefix}."):
            own = name.removeprefix(f"{prefix}.")
            if segment := re.fullmatch(r"path(?:\[(\d+)\]|\.segments\.(\d+))", own):
                return f"@.path.split('/')[{segment[1] or segment[2]}]"
            if own in known:
                return known[own]
        return select("@.data", *name.split(".")) if of_files else None

    return InputGenerator(kind, parameter, providers=providers)


def _glob_as_pattern(glob: str) -> str:
    parts = {"**": ".*", "*": "[^/]*", "?": "[^/]", ".": "[.]"}
    return "^" + re.sub(r"\*\*|[*?.]", lambda found: parts[found[0]], glob) + "$"


def _pull_requests(_: ArgoSecrets, settings: Fields) -> InputGenerator:
    key = next((key for key in ("github", "gitlab", "gitea") if key in settings), None)
    if key is None:
        raise settings.refuse("", "asks a Git host other than GitHub, GitLab and Gitea")
    host = settings.sub(key)
    provider, suffix = {"github": ("GitHub", ""), "gitlab": ("GitLab", "/api/v4"), "gitea": ("Gitea", "/api/v1")}[key]
    api = host.text("api").rstrip("/")
    repository = host.text("project") if key == "gitlab" else f"{host.text('owner')}/{host.text('repo')}"
    token = host.sub("tokenRef")
    if token.text("key", "token") != "token":
        token.skip("key", "is not the key that Trimtab reads. Add the key token to the Secret")
    secret = token.text("secretName") or host.text("appSecretName")
    spec = present(provider=provider, apiUrl=api and api.removesuffix(suffix) + suffix, repository=repository)
    spec |= present(labels=host.items("labels"), secretRef=present(name=secret))
    host.needless("requests from forks are left out unless forks is true", "repo", "project")
    conditions = []
    for each in settings.each("filters"):
        if set(each.data) - {"branchMatch", "titleMatch"}:
            raise each.refuse("", "has a condition that has no equivalent")
        matches = {name: each.text(f"{name}Match") for name in ("branch", "title")}
        conditions.append(
            " && ".join(f"input.{name}.matches({quoted(text)})" for name, text in matches.items() if text)
        )
    providers = [{"pullRequests": spec} | present(filter=" || ".join(conditions))]
    return InputGenerator("pullRequests", _PULL_REQUEST_PARAMETERS.get, providers=providers)
