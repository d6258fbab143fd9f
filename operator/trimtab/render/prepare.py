"""Gathers every input of a render, and digests them. It runs no program, so it can be done at each pass."""

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from trimtab.model.api.instance import Instance
from trimtab.model.api.source_spec import AnySource, GitSource, OciSource, RemoteSource
from trimtab.model.api.status import SourceStatus
from trimtab.model.derived.inherited_secrets import SecretUse
from trimtab.model.encoding.digest import digest_of
from trimtab.model.errors import Failure, MissingObject, Reason
from trimtab.model.identity import Obj, Ref
from trimtab.model.limits import Limits
from trimtab.model.masking import Masker
from trimtab.model.names import BUILT_IN_RENDERERS
from trimtab.model.reader import Capabilities, Reader
from trimtab.model.runtime.clock import duration_seconds
from trimtab.render.decryption.keyring import Keyring
from trimtab.render.inputs.lookups import read_looked_up_objects
from trimtab.render.inputs.secrets import read_secret
from trimtab.render.inputs.signer import SignerFinder
from trimtab.render.inputs.values import merge_values, read_substitute_from, read_values_from
from trimtab.render.inputs.values_files import FileValues, ValuesFileReader
from trimtab.render.renderers.program.resource_list import input_for
from trimtab.render.template.spec_fields import EvaluatedSpec, evaluate_spec
from trimtab.render.transform import inheritance
from trimtab.sources.config_map import files_of
from trimtab.sources.further import FurtherSources
from trimtab.sources.manager import SourceManager
from trimtab.sources.remote.credentials import Credentials
from trimtab.sources.resolved import ResolvedSource

NO_VERSION = "none"


@dataclass(frozen=True)
class RemoteOrigin:
    """An Instance's chart, Git or OCI source, resolved to a digest."""

    source: RemoteSource
    credentials: Credentials
    resolved: ResolvedSource
    signer: str | None = None

    @property
    def path(self) -> str:
        return self.source.path if isinstance(self.source, GitSource | OciSource) else "."

    @property
    def status(self) -> SourceStatus:
        return SourceStatus(version=self.resolved.version, digest=self.resolved.digest, signer=self.signer)


@dataclass(frozen=True)
class ConfigMapOrigin:
    """A ConfigMap's keys."""

    contents: dict[str, bytes] = field(repr=False)
    path = "."

    @property
    def status(self) -> SourceStatus:
        return SourceStatus(digest=digest_of({name: data.hex() for name, data in self.contents.items()}))


class PolledSource(NamedTuple):
    """A source that a render depends on, and what its poll found."""

    source: AnySource
    credentials: Credentials
    resolved: ResolvedSource


@dataclass(frozen=True)
class RenderInputs:
    """Everything that one render of an Instance depends on."""

    instance: Instance
    digest: str
    """Of every input. While it stays the same, there is nothing to render."""
    source: SourceStatus | None
    version: str
    """For the version label. A directory that turns out to be a chart has its own, in `RenderOutput`."""
    origin: RemoteOrigin | ConfigMapOrigin | None = field(repr=False)
    evaluated: EvaluatedSpec = field(repr=False)
    variables: dict[str, str] | None = field(repr=False)
    """For `${VAR}`. None where nothing is to be substituted."""
    further: FurtherSources = field(repr=False)
    """What is fetched beside the source. A render adds to it."""
    digest_without_commit: str = ""
    """Of every input but the commit. It is empty unless the source is Git."""
    resource_list: Obj = field(default_factory=dict, repr=False)
    """What a registered program reads. It is empty for any other renderer."""
    keyring: Keyring = field(default_factory=Keyring, repr=False)
    values_files: FileValues = field(default_factory=FileValues, repr=False)

    @property
    def tag_object(self) -> str | None:
        return _tag_object(self.origin)

    @property
    def recheck_at(self) -> float | None:
        """The `time.monotonic()` at which to prepare again, if the source or a further one can move."""
        polls = [each.resolved.checked_at for each in self.polled_sources if each.resolved.mutable]
        return min(polls) + duration_seconds(self.instance.spec.interval) if polls else None

    @property
    def is_verified(self) -> bool:
        """Whether a signature was checked. That verdict can change while the source stays as it is."""
        return isinstance(self.origin, RemoteOrigin) and self.origin.signer is not None

    @property
    def polled_sources(self) -> list[PolledSource]:
        """The source, and each further source that has been found to matter when it moves."""
        further = [PolledSource(each.source, each.credentials, resolved) for each, resolved in self.further.polled]
        if not isinstance(origin := self.origin, RemoteOrigin):
            return further
        return [PolledSource(origin.source, origin.credentials, origin.resolved), *further]


async def gather_inputs(
    instance: Instance,
    origin: RemoteOrigin | ConfigMapOrigin | None,
    further: FurtherSources,
    keyring: Keyring,
    reader: Reader,
    cluster: Capabilities,
    masker: Masker,
    limits: Limits,
) -> RenderInputs:
    spec = instance.spec
    from_files = await _read_values_files(instance, origin, further, keyring, reader, masker)
    base_values = merge_values(from_files.values, await read_values_from(instance, reader, masker))
    evaluated = await evaluate_spec(instance, reader, cluster, masker, base_values, merge_values, limits)
    variables = None
    if spec.substitute is not None or spec.substitute_from:
        variables = await read_substitute_from(instance, reader, masker) | dict(evaluated.substitute or {})
    resource_list = {}
    if spec.renderer and spec.renderer.name not in BUILT_IN_RENDERERS:
        resource_list = input_for(instance, evaluated.values, await read_looked_up_objects(instance, reader, cluster))
    source = origin.status if origin else None
    version = (source.version if source else None) or spec.version_label or NO_VERSION
    inputs = {
        "source": [source.digest, origin.path, *filter(None, [source.signer])] if origin and source else None,
        "version": version,
        "release": [instance.release_name, instance.target_namespace],
        "values": evaluated.values,
        "objects": [evaluated.resources, instance.objects],
        "patches": [patch.dump() for patch in evaluated.patches],
        "components": spec.components,
        "variables": variables,
        "inherited": inheritance.inherited_inputs(instance),
    }
    # An input that is not used must not change the digest, or upgrading Trimtab would render every Instance again.
    optional = {
        "dialect": spec.dialect != "Trimtab" and [spec.dialect, spec.target_namespace],
        "test": spec.test,
        "images": [image.dump() for image in spec.images],
        "tagObject": _tag_object(origin),
        "decryption": keyring.digest,
        "resourceList": resource_list,
        "renderer": spec.renderer and spec.renderer.dump(),
    }
    inputs |= {name: value for name, value in optional.items() if value}
    others = (
        inputs | {"source": spec.git.path, "inherited": inheritance.inputs_without_commit(instance)} if spec.git else {}
    )
    return RenderInputs(
        instance,
        digest_of(inputs),
        source,
        version,
        origin,
        evaluated,
        variables,
        further,
        digest_without_commit=digest_of(others) if others else "",
        resource_list=resource_list,
        keyring=keyring,
        values_files=from_files,
    )


def _tag_object(origin: RemoteOrigin | ConfigMapOrigin | None) -> str | None:
    """The annotated tag that nested Instances need in order to verify the commit for themselves."""
    return origin.resolved.tag_object if isinstance(origin, RemoteOrigin) and origin.signer else None


async def _read_values_files(
    instance: Instance,
    origin: RemoteOrigin | ConfigMapOrigin | None,
    further: FurtherSources,
    keyring: Keyring,
    reader: Reader,
    masker: Masker,
) -> FileValues:
    if not instance.spec.values_files:
        return FileValues()
    files = origin.resolved if isinstance(origin, RemoteOrigin) else origin.contents if origin else None
    read_credentials = partial(_read_credentials, instance, further.manager, reader, masker, "valuesFiles")
    file_reader = ValuesFileReader(further, files, origin.path if origin else ".", read_credentials)
    return await file_reader.read(instance.spec.values_files, keyring, masker)


async def resolve_origin(
    instance: Instance, sources: SourceManager, signers: SignerFinder, reader: Reader, masker: Masker, max_age: float
) -> RemoteOrigin | ConfigMapOrigin | None:
    spec, namespace = instance.spec, instance.owner.namespace
    if spec.config_map:
        return ConfigMapOrigin(
            files_of(await _get_required(reader, "ConfigMap", namespace, spec.config_map.name, "configMap"))
        )
    source = spec.chart or spec.git or spec.oci
    if source is None:
        return None
    credentials = await _read_credentials(instance, sources, reader, masker, "git", source)
    resolved = await sources.resolve(source, credentials, max_age=max_age)
    signer = await signers.find(instance, source, resolved, reader)
    return RemoteOrigin(source, credentials, resolved, signer)


async def _read_credentials(
    instance: Instance, sources: SourceManager, reader: Reader, masker: Masker, use: SecretUse, source: RemoteSource
) -> Credentials:
    """What the source's Secret holds. It may be missing where a working copy or the user's own logins serve."""
    if source.secret_ref is None:
        return Credentials()
    try:
        secret = await read_secret(instance, reader, use, source.secret_ref.name, "secretRef")
        masker.add_secret(secret)
        credentials = Credentials.from_secret(secret)
    except Failure:
        if not sources.uses_local_logins and await sources.needs_server(source):
            raise
        return Credentials()
    masker.add([[login.password, login.token, login.refresh_token] for _, login in credentials.registries])
    return credentials


async def _get_required(reader: Reader, kind: str, namespace: str, name: str, named_by: str) -> Obj:
    obj = await reader.get("v1", kind, namespace, name)
    if obj is None:
        raise MissingObject(Reason.SOURCE_FAILED, Ref("", kind, namespace, name), named_by)
    return obj
