"""Decides who may take an object, and who may still want one. It is pure.

Only an Instance's status and the revisions that the status names by digest count as evidence. No user can write either.
"""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from trimtab.model import kinds
from trimtab.model.identity import Owner, Ref
from trimtab.reconcile.handover.peer import Declared, Delay, Peer, SpecKey, qualified_name
from trimtab.sync.handover import Heir, OwnerIntent

Revisions = Mapping[tuple[Owner, str], Declared]
"""The stored revisions that have been read, by owner and digest."""


@dataclass
class DeclaredTree:
    """A root, and every Instance that it declares, itself or through others."""

    members: dict[Owner, Peer] = field(default_factory=dict)
    delays: dict[Owner, Delay] = field(default_factory=dict)
    """The Instances whose objects are not known yet. Some may not exist yet."""
    unread: list[Peer] = field(default_factory=list)
    """The members with a revision that is needed and has not been read."""


def ancestry(owner: Owner, peers: Mapping[Owner, Peer]) -> list[Owner]:
    """The Instance, and then those above it by their labels, up to the root."""
    line = [owner]
    while (peer := peers.get(line[-1])) and peer.parent and peer.parent in peers and peer.parent not in line:
        line.append(peer.parent)
    return line


def declared_tree(root: Owner, peers: Mapping[Owner, Peer], revisions: Revisions) -> DeclaredTree:
    """Walk down from the root. An Instance that is being deleted declares nothing, and is no member."""
    tree, due, seen = DeclaredTree(), deque([root]), {root}
    commits: dict[object, str | None] = {}
    while due:
        if (peer := peers.get(due.popleft())) is None or peer.deleting:
            continue
        tree.members[peer.key] = peer
        if peer.delay:
            tree.delays.setdefault(peer.key, peer.delay)
        elif peer.follows and commits.setdefault(peer.follows, peer.commit) != peer.commit:
            tree.delays.setdefault(peer.key, Delay.OTHER_COMMIT)
        if peer.at_rest and str(kinds.INSTANCE) not in peer.kinds:
            continue
        if not is_read(peer, revisions):
            tree.unread.append(peer)
            tree.delays.setdefault(peer.key, Delay.RENDERING)
            continue
        if peer.cluster:
            continue  # The Instances among its objects belong to the other cluster's operator.
        tree.delays |= _undelivered(peer, peers, revisions)
        for declared in _revisions_of(peer, revisions):
            due.extend(child for child in declared.children if child not in seen)
            seen.update(declared.children)
    return tree


def is_read(peer: Peer, revisions: Revisions) -> bool:
    return all((peer.key, digest) in revisions for digest in peer.digests)


def is_leaving(line: list[Owner], peers: Mapping[Owner, Peer], tree: DeclaredTree) -> bool:
    """Whether the first Instance of this ancestry is being deleted, or will be because nothing declares it."""
    if peers[line[0]].deleting:
        return True
    if tree.unread or line[0] in tree.members:
        return False
    for owner in line:
        if owner in tree.members:
            return tree.members[owner].target is not None and not tree.members[owner].keeps_children
        if peers[owner].kept:
            return False
    return False


def owner_intent(
    ref: Ref,
    claimant: Peer,
    line: list[Owner],
    peers: Mapping[Owner, Peer],
    tree: DeclaredTree,
    revisions: Revisions,
    *,
    timed_out: bool = False,
) -> OwnerIntent:
    """Whether `claimant` may take an object from the first Instance of `line`. `tree` is that Instance's.

    Once the claimant has `timed_out`, only a wait for an approval, a window or a rollout is still no conflict.
    """
    holder, in_tree = peers.get(line[0]), claimant.key in tree.members
    if holder is None or not holder.shares_cluster_with(claimant):
        return OwnerIntent.KEPT
    if not in_tree and holder.owner.namespace != claimant.owner.namespace:
        return OwnerIntent.KEPT
    if is_leaving(line, peers, tree) or qualified_name(ref) in holder.releasing:
        return OwnerIntent.GIVEN_UP
    if not is_read(holder, revisions):
        return OwnerIntent.UNDECIDED if in_tree and not timed_out else OwnerIntent.KEPT
    if holder.target and not any(_has(each, ref) for each in _revisions_of(holder, revisions)):
        return OwnerIntent.GIVEN_UP
    delays = [tree.delays[each] for each in line if each in tree.delays and each != claimant.key]
    awaits_start = holder.latest is not None and not _has(revisions[holder.key, holder.latest], ref)
    is_expected = Delay.UNDELIVERED in delays if timed_out else bool(delays)
    coming = awaits_start or (is_expected and not any(each.needs_user for each in delays))
    return OwnerIntent.UNDECIDED if in_tree and coming else OwnerIntent.KEPT


def may_want(peer: Peer, holder: Peer, unlabelled_kinds: Collection[str]) -> bool:
    """Whether the peer could declare an object of `holder`, so that its revision has to be read.

    Two Instances can both have an object of `unlabelled_kinds`, since a driver keeps no owner.
    """
    if peer.key == holder.key or peer.deleting or not peer.shares_cluster_with(holder):
        return False
    return not peer.at_rest or not peer.kinds.isdisjoint(unlabelled_kinds)


def own_delay(own: Peer, rendered: SpecKey, tree: DeclaredTree) -> Delay | None:
    """Why an Instance that has rendered this spec may yet declare an object again, as when a move is taken back.

    It leaves out the delays of that spec itself, since those keep its pass from pruning anyway.
    """
    delay = tree.delays.get(own.key)
    if delay in (Delay.UNDELIVERED, Delay.REFUSED, Delay.OTHER_COMMIT):
        return delay
    return own.delay if own.spec != rendered else None


def find_heirs(refs: Collection[Ref], claimants: Iterable[Peer], revisions: Revisions) -> dict[Ref, Heir]:
    """For each of these objects, the first claimant that declares it."""
    heirs, wanted = dict[Ref, Heir](), frozenset(refs)
    for peer in claimants:
        for digest in sorted(peer.digests, key=lambda each: each != peer.target):
            if declared := revisions.get((peer.key, digest)):
                started = digest == peer.target
                heir = Heir(peer.owner, takes_it=not (started and peer.applied), stuck=peer.failing or not started)
                for ref in declared.objects & wanted:
                    heirs.setdefault(ref, heir)
    return heirs


def find_superseded(going: Iterable[Peer], tree: DeclaredTree, revisions: Revisions) -> set[Owner]:
    """Those of these Instances whose deletion would delete nothing, because members declare all their objects."""

    def objects_of(peer: Peer) -> set[tuple[str, Ref]]:
        return {
            (peer.cluster_uid or peer.cluster, ref) for each in _revisions_of(peer, revisions) for ref in each.objects
        }

    staying = {each for peer in tree.members.values() if is_read(peer, revisions) for each in objects_of(peer)}
    return {peer.key for peer in going if peer.target and is_read(peer, revisions) and objects_of(peer) <= staying}


def _undelivered(parent: Peer, peers: Mapping[Owner, Peer], revisions: Revisions) -> dict[Owner, Delay]:
    """The children that do not have the spec which the parent's target gives them."""
    if parent.owner.is_set and parent.applied:
        return {}  # Its files may hold copies of what Instances render, which count for nothing.
    found = {}
    for key, stored in revisions[parent.key, parent.target].children.items() if parent.target else ():
        wanted = stored._replace(commit=stored.commit or parent.target_commit) if stored and stored.inherits else stored
        has = child.spec if (child := peers.get(key)) else None
        # After the apply, other differences are the server's defaults, or drift that is let be.
        delivered = parent.applied and wanted and child and (has is None or has.commit == wanted.commit)
        if key != parent.key and not (delivered or (wanted and has == wanted)):
            found[key] = Delay.REFUSED if wanted is None or parent.failing else Delay.UNDELIVERED
    return found


def _revisions_of(peer: Peer, revisions: Revisions) -> list[Declared]:
    return [revisions[peer.key, digest] for digest in sorted(peer.digests)]


def _has(declared: Declared, ref: Ref) -> bool:
    return ref in declared.objects or ref in declared.hooks
