"""Answers one Instance's questions about the others, from the index."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from trimtab.kube.errors import ApiError
from trimtab.model.api.instance import Instance
from trimtab.model.identity import Owner, Ref
from trimtab.model.runtime.clock import duration_seconds, parse_timestamp
from trimtab.reconcile.handover import decisions
from trimtab.reconcile.handover.decisions import DeclaredTree
from trimtab.reconcile.handover.index import PeerIndex, PeerSnapshot
from trimtab.reconcile.handover.peer import Delay, Peer, SpecKey
from trimtab.reconcile.state.instance import InstanceState
from trimtab.sync.handover import NO_CLAIMS, Claims, OwnedByOtherInstance, OwnerIntent, Unrendered

_DELETION_WAITS_SECONDS = 30
_PASSING = (Delay.RENDERING, Delay.UNDELIVERED, Delay.OTHER_COMMIT)


@dataclass
class IndexedPeers:
    """The other Instances, for one pass over one Instance."""

    index: PeerIndex
    instance: Instance
    state: InstanceState

    async def conflict(self, ref: Ref, holder: Owner) -> OwnedByOtherInstance | None:
        snapshot = await self._look(holder)
        line, own = decisions.ancestry(holder, snapshot.peers), self._own_peer(snapshot)
        timed_out = self._has_timed_out()
        if own is None:
            intent, line = (
                OwnerIntent.UNDECIDED if holder in snapshot.peers and not timed_out else OwnerIntent.KEPT,
                line[:1],
            )
        else:
            tree = await self._tree(snapshot, line)
            await self._read(snapshot, [snapshot.peers[holder]] if holder in snapshot.peers else [])
            intent = decisions.owner_intent(
                ref, own, line, snapshot.peers, tree, snapshot.revisions, timed_out=timed_out
            )
        holders = [snapshot.peers[each].owner if each in snapshot.peers else each for each in line]
        return None if intent is OwnerIntent.GIVEN_UP else OwnedByOtherInstance(ref, holders, intent)

    async def has_given_up(self, ref: Ref) -> bool:
        if (upcoming := self.state.render_task.upcoming) is not None and ref not in upcoming:
            return True
        if Owner.from_labels(self.instance.labels) is None:
            return False
        snapshot = await self._look()
        line = decisions.ancestry(self._key, snapshot.peers)
        tree = await self._tree(snapshot, line)
        return self._key in snapshot.peers and decisions.is_leaving(line, snapshot.peers, tree)

    async def claims(self, refs: Collection[Ref]) -> Claims:
        try:
            return await self._claims(refs)
        except ApiError:
            if self.state.orphans_objects:
                return NO_CLAIMS  # Nothing is deleted, and orphaning is the way out of a deletion that is stuck.
            raise

    async def _claims(self, refs: Collection[Ref]) -> Claims:
        snapshot = await self._look()
        if (own := self._own_peer(snapshot)) is None:
            return Claims(unrendered=[Unrendered(self.instance.owner, Delay.RENDERING.value, stuck=False)])
        tree = await self._tree(snapshot, decisions.ancestry(own.key, snapshot.peers))
        neighbours = [
            peer
            for key, peer in snapshot.peers.items()
            if key.namespace == own.key.namespace and key not in tree.members and not peer.at_rest
        ]
        entries = self.state.inventory_writer.entries
        driven = {str(ref.group_kind) for ref in refs if entries[ref].driver is not None}
        claimants = [peer for peer in (*tree.members.values(), *neighbours) if decisions.may_want(peer, own, driven)]
        claimants = [peer for peer in claimants if peer.key in tree.members or not await self._leaves(snapshot, peer)]
        await self._read(snapshot, claimants)
        heirs = decisions.find_heirs(refs, claimants, snapshot.revisions)
        unrendered = self._unrendered(tree, own)
        if deleted_at := self.instance.deleted_at:
            # Its parent has waited for the tree, or had an approval. Only a commit that is under way is waited for.
            recent = time.time() < parse_timestamp(deleted_at) + _DELETION_WAITS_SECONDS
            unrendered = [each for each in unrendered if recent and not each.stuck]
        return Claims(heirs, unrendered)

    async def superseded(self, children: Collection[Ref]) -> set[Ref]:
        snapshot = await self._look()
        tree = await self._tree(snapshot, decisions.ancestry(self._key, snapshot.peers))
        keys = {ref: Owner(ref.namespace, ref.name).as_in_labels for ref in children}
        going = {ref: snapshot.peers[key] for ref, key in keys.items() if key in snapshot.peers}
        await self._read(snapshot, [*going.values(), *tree.members.values()])
        found = decisions.find_superseded(going.values(), tree, snapshot.revisions)
        return {ref for ref, peer in going.items() if peer.key in found}

    def awaited_by(self, child: Ref) -> Sequence[str]:
        observed = self.state.live_cache.owned.present.get(child)
        return observed.awaits_handover if observed else self.index.awaited_by(child)

    @property
    def _key(self) -> Owner:
        return self.instance.owner.as_in_labels

    def _has_timed_out(self) -> bool:
        rollout = self.state.inventory_writer.rollout
        return rollout is not None and time.time() > rollout.started + duration_seconds(self.instance.spec.timeout)

    def _own_peer(self, snapshot: PeerSnapshot) -> Peer | None:
        """This Instance, if the index shows it as it is now. It then shows all that was written before, too."""
        own, target = snapshot.peers.get(self._key), self.state.history.target
        if self.instance.deleted_at:
            return own if own and own.deleting else None
        expected = (target.digest, target.commit) if target else (None, None)
        return own if own and (own.target, own.target_commit) == expected else None

    def _unrendered(self, tree: DeclaredTree, own: Peer) -> list[Unrendered]:
        """The members that may yet declare an object. An Instance that only claims to be a member learns no names."""
        found, delays = [], {key: delay for key, delay in tree.delays.items() if key != own.key}
        if not own.deleting and (delay := decisions.own_delay(own, SpecKey.of(self.instance), tree)):
            delays[own.key] = delay
        for key, delay in delays.items():
            if (peer := tree.members.get(key)) is None or peer.may_share_cluster_with(own):
                may_know = own.key in tree.members or key.namespace == own.key.namespace
                found.append(
                    Unrendered(key if may_know else None, delay.value, delay not in _PASSING, delay.needs_user)
                )
        return found

    async def _leaves(self, snapshot: PeerSnapshot, peer: Peer) -> bool:
        line = decisions.ancestry(peer.key, snapshot.peers)
        return len(line) > 1 and decisions.is_leaving(line, snapshot.peers, await self._tree(snapshot, line))

    async def _look(self, holder: Owner | None = None) -> PeerSnapshot:
        return await self.index.look(self.instance.owner, self.state.wake, holder)

    async def _tree(self, snapshot: PeerSnapshot, line: list[Owner]) -> DeclaredTree:
        return await snapshot.tree(line[-1], await self.state.destination.capabilities())

    async def _read(self, snapshot: PeerSnapshot, peers: list[Peer]) -> None:
        await snapshot.read(peers, await self.state.destination.capabilities())
