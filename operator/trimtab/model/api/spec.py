"""An Instance's spec: what to render, and how to apply it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from trimtab.model.api.cluster_spec import ClusterSpec
from trimtab.model.api.input_spec import InputsFrom, Lookup, SubstituteFrom, ValuesFile, ValuesFrom
from trimtab.model.api.rollout_spec import RolloutSpec, Window
from trimtab.model.api.schema import (
    Duration,
    FreeForm,
    Name,
    NamespaceName,
    ReferencedName,
    Schema,
    Text,
    cel_count_set,
    cel_validations,
)
from trimtab.model.api.source_spec import ChartSource, ConfigMapSource, GitSource, OciSource
from trimtab.model.names import API_VERSION

Dialect = Literal["Trimtab", "Flux", "ArgoCD"]
PrunePolicy = Literal["Guarded", "Always", "Never"]

_SOURCES = ("chart", "git", "oci", "configMap")
_ONE_SOURCE = "give at most one of chart, git, oci and configMap"
_SOURCE_OR_RESOURCES = "give one of chart, git, oci and configMap, or resources, or a renderer"


class ObjectSelector(Schema):
    """Selects the objects that match every field that is given."""

    group: str | None = None
    """The API group; the empty string is the core group."""
    kind: Text | None = None
    """The kind."""
    name: Text | None = None
    """A name or a glob."""
    namespace: Text | None = None
    """The namespace."""
    label_selector: str | None = None
    """A selector as kubectl takes it: `app=web,tier in (a,b)`."""


class Image(Schema):
    """A change to the containers that have one image."""

    name: Text
    """The image as it is rendered, with or without its tag. `.*` stands for any text."""
    new_name: Text | None = None
    """Replaces the name."""
    new_tag: Text | None = None
    """Replaces the tag, and removes a digest."""
    digest: Text | None = None
    """Replaces the digest, and removes the tag unless `newTag` is given."""


class Patch(Schema):
    """A change to rendered objects."""

    target: ObjectSelector | None = None
    """The objects to patch. A strategic merge patch may name its object instead."""
    patch: Text
    """A strategic merge patch or a JSON patch, as YAML text."""


class Dependency(Schema):
    """An object that has to be healthy before a new revision is applied."""

    name: ReferencedName
    """The object's name."""
    namespace: NamespaceName | None = None
    """The object's namespace. Default: the Instance's."""
    api_version: Text | None = None
    """The object's API version. Needed only where the kind alone is ambiguous."""
    kind: Text = "Instance"
    """The object's kind."""
    ready: Text | None = None
    """A CEL expression that is true if the object, `self`, is ready. It replaces the usual health rule."""

    @property
    def is_instance(self) -> bool:
        return self.kind == "Instance" and self.api_version in (None, API_VERSION)


class IgnoreRule(Schema):
    """Fields that keep their live value."""

    target: ObjectSelector | None = None
    """The objects to which this applies. Default: all."""
    paths: list[Annotated[str, Field(pattern=r"^/.+")]] = Field(min_length=1)
    """JSON pointers, such as `/spec/replicas`."""


class HealthCheck(Schema):
    """The health rule for a kind or an API group."""

    group: str = ""
    """The API group; the empty string is the core group. `*.example.com` matches every group with that ending."""
    kind: Text | None = None
    """The kind. Without it, the rule covers each kind of the group that has no rule of its own."""
    current: Text
    """A CEL expression that is true if the object, `self`, is healthy. It is tried last."""
    in_progress: Text | None = None
    """A CEL expression that is true if the object is not healthy yet. It is tried first."""
    failed: Text | None = None
    """A CEL expression that is true if the object has failed. It is tried second."""
    message: Text | None = None
    """The message for an object that is not healthy, as plain text or as a CEL expression."""


class RendererChoice(Schema):
    """Which renderer turns the source's directory into objects."""

    name: Name
    """`helm`, `kustomize`, `files`, `jsonnet`, `timoni`, or a program that was registered with `--renderer`."""
    options: FreeForm | None = None
    """Settings of that renderer."""


class KeySecretRef(Schema):
    """The Secret that holds the keys for SOPS."""

    name: Name
    """A Secret in the same namespace whose `*.agekey` entries are age identities."""


class Decryption(Schema):
    """How files that were encrypted with SOPS are decrypted."""

    secret_ref: KeySecretRef | None = None
    """The keys. It may be left out where the operator runs with `--sops-operator-keys`."""
    verify_mac: bool = True
    """Refuse a file that was changed without `sops` after it was encrypted."""


class RenderSpec(Schema):
    """The fields that decide which objects there are. A change to any other field renders nothing."""

    chart: ChartSource | None = None
    """A Helm chart."""
    git: GitSource | None = None
    """A directory in a Git repository."""
    oci: OciSource | None = None
    """A directory in an OCI artifact."""
    config_map: ConfigMapSource | None = None
    """A ConfigMap whose keys are the files to render."""
    resources: list[FreeForm] | None = None
    """Objects, alone or beside a source. Strings may hold `${{ }}` expressions."""
    renderer: RendererChoice | None = None
    """What turns the source into objects. Default: the directory's files decide."""
    release_name: Annotated[Name, Field(max_length=53)] | None = None
    """Helm's release name. Default: the Instance's name, cut and hashed past 53 characters."""
    version_label: Text | None = None
    """The version that the objects are labelled with, if the source has no version of its own."""
    values: FreeForm | None = None
    """Helm values, and `values` in expressions."""
    values_files: list[ValuesFile] = []
    """Values from files, merged in order. `valuesFrom` and `values` override them."""
    values_from: list[ValuesFrom] = []
    """Values from ConfigMaps and Secrets, merged in order. `values` overrides them."""
    lookups: list[Lookup] = []
    """Values read from live objects, for expressions."""
    inputs: list[FreeForm] | None = None
    """`resources` is rendered once for each of these, as `input`."""
    inputs_from: list[InputsFrom] = []
    """More inputs, from InputProviders."""
    input_strategy: Literal["Flatten", "Permute"] = "Flatten"
    """`Flatten` joins the lists of inputs into one. `Permute` makes every combination of their entries."""
    patches: list[Patch] = []
    """Kustomize patches, applied in order after rendering."""
    images: list[Image] = []
    """Changes to images' names, tags and digests, made after `patches`."""
    components: list[Text] = []
    """Kustomize components, relative to the source's `path`."""
    substitute: dict[str, str] | None = None
    """Variables for `${VAR}` in a directory's objects."""
    substitute_from: list[SubstituteFrom] = []
    """More variables, from ConfigMaps and Secrets. `substitute` overrides them."""
    decryption: Decryption | None = None
    """Decrypt the SOPS files that the render reads. A nested Instance inherits it, unless its own names a Secret or
    is `{}`."""
    dialect: Dialect = "Trimtab"
    """The tool that the source was written for. Trimtab then honours that tool's annotations."""
    test: bool = False
    """Run Helm's `test` hooks once a new revision is healthy. If one fails, so does the revision."""
    target_namespace: NamespaceName | None = None
    """The namespace of objects that name none, and of the Helm release. Default: the Instance's."""

    @property
    def source(self) -> ChartSource | GitSource | OciSource | ConfigMapSource | None:
        return self.chart or self.git or self.oci or self.config_map


class InstanceSpec(RenderSpec):
    """What to render, and how to apply it."""

    model_config = cel_validations(
        (f"{cel_count_set(*_SOURCES)} <= 1", _ONE_SOURCE),
        # Each `has` is slow on an object with this many fields, so the rule stops at the first that holds.
        (" || ".join(f"has(self.{each})" for each in ("resources", *_SOURCES, "renderer")), _SOURCE_OR_RESOURCES),
    )

    cluster: ClusterSpec | None = None
    """The cluster that the objects go to. Default: the one that the Instance is in."""
    create_namespace: bool = False
    """Create `targetNamespace` if it is missing. It is never deleted."""
    service_account_name: Name | None = None
    """Read and write as this ServiceAccount of the Instance's namespace. Nested Instances inherit it."""
    depends_on: list[Dependency] = []
    """Objects that must be healthy before a new revision is applied."""
    interval: Duration = "5m"
    """How often the source is checked for a new commit or version."""
    timeout: Duration = "5m"
    """How long objects may stay unhealthy before the phase is `Degraded`."""
    wait: bool = True
    """If false, the Instance is Ready without waiting for health. Waves, `depends-on` and hooks still wait."""
    suspend: bool = False
    """Write nothing to the objects. Deleting the Instance still cleans up."""
    force: bool = False
    """Delete and recreate an object if an immutable field changes. Objects that hold data are not recreated."""
    takeover: bool = False
    """Adopt objects that exist already and belong to no Instance."""
    drift_policy: Literal["Repair", "Report", "Ignore"] = "Repair"
    """What to do when someone else changes or deletes an object."""
    ignore: list[IgnoreRule] = []
    """Fields that are set at creation and keep their live value afterwards."""
    health_checks: list[HealthCheck] = []
    """Health rules in CEL, by kind."""
    prune_policy: PrunePolicy = "Guarded"
    """When to delete objects that are no longer rendered. `Guarded` waits until what changed is healthy, and asks for
    approval of a large deletion. `Always` does neither. `Never` leaves the objects in the cluster."""
    deletion_policy: Literal["Delete", "Orphan"] = "Delete"
    """With `Orphan`, deleting the Instance leaves every object in place."""
    approval: Literal["Automatic", "Manual"] = "Automatic"
    """With `Manual`, each new revision waits for `trimtab approve`."""
    rollout: RolloutSpec | None = None
    """How fast a new revision reaches the nested Instances. Default: each wave at once."""
    windows: list[Window] = Field(default=[], max_length=50)
    """When a new revision may start. Repairs and rollbacks go on at any time."""
    rollback_on_failure: bool = False
    """Go back to the last healthy revision when a new one fails to apply or to get healthy in time."""
    pin_revision: Annotated[int, Field(ge=1)] | None = None
    """Apply this stored revision instead of rendering."""
    history_limit: int = Field(default=3, ge=0, le=100)
    """How many past revisions to keep. The current one, the last healthy one and one that awaits approval are kept
    in any case."""

    @property
    def needs_permission(self) -> bool:
        """Whether a new revision may have to wait for approval or for a window."""
        return self.approval == "Manual" or bool(self.windows)

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        sources = [source for source in (self.chart, self.git, self.oci, self.config_map) if source]
        if len(sources) > 1:
            raise ValueError(_ONE_SOURCE)
        if not sources and self.resources is None and self.renderer is None:
            raise ValueError(_SOURCE_OR_RESOURCES)
        return self
