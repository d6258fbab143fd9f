"""Sets up the chain of Actions, which the operator and the command line both run."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import entry_points
from typing import Protocol

from trimtab.engine.chain import Chain, Timer, steps
from trimtab.engine.reconciler import Reconciler, WriteStatus
from trimtab.kube.watches.subscriptions import Subscription
from trimtab.model.api.status import Status
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj, Owner, Ref
from trimtab.reconcile.action import Action, Builder, MapToInstances
from trimtab.reconcile.services import Services
from trimtab.sync.live.cache import Wake


class WakeOwner(Protocol):
    """Asks for a pass over an Instance or set. A long name may be cut, as labels spell it."""

    def __call__(self, key: Owner, /, *, urgent: bool = False) -> None: ...


def installed_actions() -> list[Action]:
    """The Actions of the entry points in `trimtab.actions`, in the order of the entry points' names."""
    actions = []
    for point in sorted(entry_points(group="trimtab.actions"), key=lambda point: point.name):
        try:
            action = point.load()()
            if not isinstance(action, Action):
                raise TypeError("it is not a subclass of trimtab.Action")
        except Exception as error:
            message = f"the plug-in does not load: {type(error).__name__}: {error}"
            raise Failure(Reason.INVALID_SPEC, message, subject=point.value) from None
        actions.append(action)
    return actions


class Engine:
    """Configures the Actions once, starts their watches, and makes a Reconciler for each Instance."""

    def __init__(
        self,
        services: Services,
        plugins: Sequence[Action] = (),
        timer: Timer = lambda *_: None,
        *,
        before_apply: Sequence[Action] = (),
    ) -> None:
        """`timer` is told how many seconds each Action took. `before_apply` run once the target is recorded."""
        self.services = services
        self._chain = Chain(steps(plugins, before_apply), timer)
        self._builder = Builder()
        for step in self._chain.steps:
            step.action.configure(self._builder)
        self._builder.freeze()
        services.destination.scheme.freeze()

    async def start_watches(self, wake: WakeOwner, wake_all: Callable[[], None]) -> None:
        """Start the watches that the Actions asked for."""
        if self._builder.watches_applied_objects:
            self.services.destination.tracker.on_unopened_change = partial(wake, urgent=True)
        for kind, instances in self._builder.watches:
            subscription = Subscription(Ref(*kind, "", ""), _waking_owners(instances, wake, wake_all))
            await self.services.cluster.subscriptions.subscribe(subscription)

    def open(self, owner: Owner, status: Status, write_status: WriteStatus, wake: Wake) -> Reconciler:
        """A Reconciler for one owner. `status` is what `write_status` last stored. `wake` asks for another pass."""
        return Reconciler(self.services, self._chain, owner, status, write_status, wake)


def _waking_owners(
    instances: MapToInstances, wake: WakeOwner, wake_all: Callable[[], None]
) -> Callable[[Obj | None], None]:
    def on_change(obj: Obj | None) -> None:
        if obj is None:
            wake_all()  # Events were missed, and no list can tell whom a deleted object concerned.
            return
        for namespace, name in instances(obj):
            wake(Owner(namespace, name))

    return on_change
