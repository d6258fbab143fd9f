"""An Instance's status."""

from typing import Literal

from pydantic import ConfigDict

from trimtab.model.api.schema import FreeForm, Schema

Phase = Literal["Ready", "Reconciling", "Degraded", "Error", "Deleted", "Unknown"]
RevisionOutcome = Literal["AwaitingApproval", "Progressing", "Healthy", "Failed", "RolledBack", "Superseded"]


class StatusSchema(Schema):
    """The base of the types in a status. It ignores unknown fields, which a newer release may have written."""

    model_config = ConfigDict(extra="ignore")


class Condition(StatusSchema):
    """One aspect of the state, in Kubernetes' usual form."""

    type: str
    """`Ready` always; `Reconciling`, `Stalled`, `Suspended` and `Pinned` while they are true."""
    status: Literal["True", "False", "Unknown"]
    """Whether the condition holds."""
    reason: str
    """The cause, as one word."""
    message: str = ""
    """The object, the cause and what to do."""
    last_transition_time: str
    """When `status` last changed."""
    observed_generation: int | None = None
    """The generation that this describes."""


class SourceStatus(StatusSchema):
    """What a source resolved to."""

    version: str | None = None
    """The chart's version or the resolved tag."""
    digest: str | None = None
    """The digest of the chart or artifact, or the commit."""
    signer: str | None = None
    """With `verify`: the Secret's entry whose key signed it, or the identity of a keyless signature."""


class FurtherSourceStatus(StatusSchema):
    """Something that a render fetched beside the Instance's own source."""

    kind: Literal["git", "chart", "file"]
    """A remote base, an entry of `helmCharts`, or a remote file."""
    url: str
    """The repository or the file, with no password or query."""
    name: str | None = None
    """The chart's name."""
    ref: str | None = None
    """The ref, version or digest that was asked for."""
    digest: str
    """The commit or digest that it came to."""
    pinned: bool = False
    """It was asked for by commit or digest, so it is not polled."""
    authenticated: bool | None = None
    """It was fetched with the source's credentials."""


class ReadFiles(StatusSchema):
    """What a render read of its commit."""

    paths: list[str] = []
    """The files that were read, the directories that were listed, and the names that were looked for. A path that ends
    in `/` stands for everything below it."""
    digest: str
    """The digest of what the commit has at those paths."""
    other_inputs: str
    """The digest of every input but the commit."""
    nested: str | None = None
    """The digest of the files that the commit has changed for nested Instances."""


class ClusterStatus(StatusSchema):
    """The cluster that `spec.cluster` names."""

    server: str
    """The URL of its API server."""
    version: str | None = None
    """The version of Kubernetes that it last reported."""


class SyncStatus(StatusSchema):
    """Whether the cluster matches the target revision."""

    desired_hash: str | None = None
    """The digest of the target revision."""
    last_applied_hash: str | None = None
    """The digest of the last revision that was applied whole."""
    out_of_sync: bool = False
    """The cluster differs from the target, or a nested Instance in `held` is behind."""
    behind: bool | None = None
    """It is suspended or pinned, and does not run what its spec asks for."""


class DriftDetail(StatusSchema):
    """One change that someone else made to one object."""

    object: str
    """The object that drifted."""
    fields: list[str] = []
    """JSON pointers to what changed. Empty if the object was deleted."""
    by: str | None = None
    """The field manager that changed it, where the API server recorded one."""
    time: str
    """When it was noticed."""
    repaired: bool = False
    """Whether it has been undone."""

    @property
    def description(self) -> str:
        return f"{self.by or 'something'} changed {', '.join(self.fields)}" if self.fields else "it was deleted"


class DriftStatus(StatusSchema):
    """The changes that others made."""

    drifted: bool = False
    """True only while drift stands unrepaired."""
    details: list[DriftDetail] = []
    """The latest 10, oldest first."""


class InventoryStatus(StatusSchema):
    """A summary of the inventory."""

    secret_name: str | None = None
    """The Secret that holds the inventory."""
    objects: int = 0
    """Objects in the target revision."""
    ready: int = 0
    """How many of them are applied and healthy."""
    kinds: list[str] = []
    """Every kind in the inventory."""
    borrowed: int | None = None
    """How many of the declared objects existed already, and are used without being managed."""


class UnreadyObject(StatusSchema):
    """An object that is not applied and healthy."""

    object: str
    """The object."""
    reason: str
    """The cause, as one word."""
    message: str = ""
    """The cause, in full."""

    @property
    def kind(self) -> str:
        """The object's kind."""
        return self.object.partition("/")[0]


class HeldInstance(StatusSchema):
    """A nested Instance that is suspended or pinned."""

    object: str
    """The nested Instance."""
    reason: str
    """`Suspended` or `Pinned`."""
    behind: bool = False
    """It does not run what its spec asks for."""

    @property
    def description(self) -> str:
        return f"{self.object} is {self.reason.lower()}{' and behind' if self.behind else ''}"


class RolloutStatus(StatusSchema):
    """How far the target revision has reached the nested Instances."""

    wave: int = 0
    """The wave that is under way, soaks or awaits approval. At the end, it is the last."""
    total: int = 0
    """How many nested Instances the rollout covers."""
    updated: int = 0
    """How many have the revision, or are not changed by it."""
    healthy: int = 0
    """How many of those are healthy."""
    failed: int = 0
    """How many of those have failed or are unreachable."""

    @property
    def is_complete(self) -> bool:
        return self.healthy == self.total

    @property
    def description(self) -> str:
        failed = f", {self.failed} failed" if self.failed else ""
        return f"wave {self.wave}, {self.updated}/{self.total} updated, {self.healthy} healthy{failed}"


class Plan(StatusSchema):
    """The changes that wait, and the digest that approves them."""

    digest: str
    """Set the annotation `trimtab.dev/approve` to this to release exactly this plan."""
    create: list[str] = []
    """The first 50 objects to create."""
    update: list[str] = []
    """The first 50 objects to update."""
    delete: list[str] = []
    """The first 50 objects to delete."""


class HistoryEntry(StatusSchema):
    """One stored revision."""

    revision: int
    """The revision's number."""
    version: str
    """The version that its objects are labelled with."""
    digest: str
    """The digest of its objects and labels. A stored revision is applied only if it matches."""
    time: str
    """When it was rendered."""
    subject: str | None = None
    """The first line of the message of the commit that made it."""
    outcome: RevisionOutcome
    """What became of the revision."""
    generation: int = 1
    """The generation that its objects are labelled with."""
    release_revision: int | None = None
    """What its chart saw as `.Release.Revision`, if it reads that."""
    source: SourceStatus | None = None
    """What it was last rendered from."""
    inputs: str | None = None
    """The digest of everything that it was last rendered from."""
    further_sources: list[FurtherSourceStatus] | None = None
    """What the latest render's kustomizations fetched. Another digest in any of these is a changed input."""
    reads: ReadFiles | None = None
    """What the latest render read of its commit. A commit that changes none of it is not rendered."""
    declaration: str | None = None
    """The digest of the spec that it was last rendered from, less any commit."""
    values_refs: list[str] | None = None
    """The Git refs in `valuesFiles` at which its values were last found to be the same."""
    approved: bool | None = None
    """Its plan was approved, deletions included."""
    message: str | None = None
    """Why it was rolled back."""

    @property
    def commit(self) -> str | None:
        """The commit, or the digest of another kind of source."""
        return self.source.digest if self.source else None


class ConditionedStatus(StatusSchema):
    """What the statuses of an Instance, an InputProvider and a Notifier have in common."""

    observed_generation: int = -1
    """The generation that this status describes."""
    conditions: list[Condition] = []
    """The state, in the form that `kubectl wait` and kstatus read."""
    last_handled_reconcile_at: str | None = None
    """The last value of `trimtab.dev/reconcile-at` that was acted on."""

    def condition(self, type_: str) -> Condition | None:
        return next((each for each in self.conditions if each.type == type_), None)


class Status(ConditionedStatus):
    """What the operator last saw and did."""

    phase: Phase | None = None
    """The state in one word."""
    summary: str | None = None
    """The state in one line."""
    last_reconciled: str | None = None
    """When a reconciliation last changed something, or ran on request."""
    last_handled_render_at: str | None = None
    """The last value of `trimtab.dev/render-at` that was acted on."""
    revision: int | None = None
    """The target: the revision that is being applied and repaired."""
    source: SourceStatus | None = None
    """What the target was rendered from."""
    cluster: ClusterStatus | None = None
    """Where the objects go, if that is another cluster."""
    cluster_uid: str | None = None
    """The UID of the namespace `kube-system` in the other cluster that the inventory describes, if it may be read."""
    unrendered_commit: str | None = None
    """The commit that `git` is at, while its render fails or is held back."""
    sync: SyncStatus | None = None
    """Whether the cluster matches the target revision."""
    drift: DriftStatus | None = None
    """Changes that others made."""
    inventory: InventoryStatus | None = None
    """A summary of the objects that the Instance manages."""
    unready: list[UnreadyObject] | None = None
    """The first 20 objects that are not applied and healthy."""
    held: list[HeldInstance] | None = None
    """The first 20 nested Instances, at any depth, that are suspended or pinned. Those that are behind come first."""
    retained: list[str] | None = None
    """The latest 20 objects that were kept instead of deleted."""
    releasing: list[str] | None = None
    """The first 1000 objects that this Instance will give up once `dependsOn` is met. Another may take them now."""
    awaits_handover: list[str] | None = None
    """The first 20 Instances that still have to give up an object which this Instance or a nested one declares."""
    prune_deferred: str | None = None
    """Why an old object is not deleted yet: it may be moving to the Instance that is named here."""
    rollout: RolloutStatus | None = None
    """The progress of `spec.rollout`."""
    plan: Plan | None = None
    """The changes that are waiting, and the digest that approves them."""
    history: list[HistoryEntry] = []
    """The stored revisions, newest first."""
    extra: FreeForm | None = None
    """What drivers returned, by object."""
