"""Who may take an object, and who may still want one."""

from dataclasses import replace

import pytest

from trimtab.model.identity import Owner, Ref
from trimtab.reconcile.handover import decisions
from trimtab.reconcile.handover.peer import Declared, Delay, Peer, SpecKey, qualified_name
from trimtab.sync.handover import Heir, OwnerIntent

X = Ref("", "ConfigMap", "apps", "x")
ROOT, OLD, NEW, FAR = Owner("ops", "root"), Owner("a", "old"), Owner("b", "new"), Owner("c", "far")
NEAR = Owner("a", "near")
SPEC = SpecKey("spec", inherits=True, commit="two")


def at(secret, uid=None):
    return {"cluster": secret, "cluster_uid": uid}


class World:
    """A root at commit `two` with the children OLD and NEW, and two Instances outside it. Only OLD lacks X."""

    def __init__(self, children=(OLD, NEW), old_declares=False, **changes):
        peers = {
            "root": Peer(ROOT, spec=SpecKey("root"), applied=True, target_commit="two"),
            "old": Peer(OLD, ROOT, SPEC),
            "new": Peer(NEW, ROOT, SPEC),
            "far": Peer(FAR, ROOT, SPEC),  # Its label is forged.
            "near": Peer(NEAR),
        }
        peers = [
            replace(peer, **{"target": "1", "latest": "1"} | changes.get(name, {})) for name, peer in peers.items()
        ]
        self.peers = {peer.key: peer for peer in peers}
        self.revisions = {(owner, "1"): Declared(frozenset([X])) for owner in (NEW, FAR, NEAR)}
        self.revisions[OLD, "1"], self.revisions[OLD, "2"] = Declared(frozenset([X] * old_declares)), Declared()
        self.revisions[ROOT, "1"] = Declared(children=dict.fromkeys(children, SPEC._replace(commit=None)))
        self.tree = decisions.declared_tree(ROOT, self.peers, self.revisions)

    def intent(self, claimant):
        line = decisions.ancestry(OLD, self.peers)
        return decisions.owner_intent(X, self.peers[claimant], line, self.peers, self.tree, self.revisions)


@pytest.mark.parametrize(
    ("world", "claimant", "intent"),
    [
        (World(), NEW, OwnerIntent.GIVEN_UP),
        (World(), NEAR, OwnerIntent.GIVEN_UP),
        (World(), FAR, OwnerIntent.KEPT),
        (World(children=[NEW], old_declares=True), FAR, OwnerIntent.KEPT),
        (World(new={"cluster": "edge"}), NEW, OwnerIntent.KEPT),
        (World(old=at("one"), new=at("one")), NEW, OwnerIntent.GIVEN_UP),
        (World(old=at("one"), new=at("two")), NEW, OwnerIntent.KEPT),
        (World(old=at("one", "uid"), new=at("two", "uid")), NEW, OwnerIntent.GIVEN_UP),
        (World(old=at("one", "uid"), new=at("two", "other")), NEW, OwnerIntent.KEPT),
        (World(new={"deleting": True}), NEW, OwnerIntent.KEPT),
        (World(old_declares=True), NEW, OwnerIntent.KEPT),
        (World(old_declares=True, old={"delay": Delay.RENDERING}), NEW, OwnerIntent.UNDECIDED),
        (World(old_declares=True, old={"delay": Delay.RENDERING}), NEAR, OwnerIntent.KEPT),
        (World(old_declares=True, old={"delay": Delay.GATED}), NEW, OwnerIntent.UNDECIDED),
        (World(old_declares=True, old={"delay": Delay.HELD}), NEW, OwnerIntent.KEPT),
        (World(old_declares=True, old={"delay": Delay.FAILING}), NEW, OwnerIntent.KEPT),
        (World(old_declares=True, old={"spec": SPEC._replace(commit="one")}), NEW, OwnerIntent.UNDECIDED),
        (World(old_declares=True, old={"latest": "2"}), NEW, OwnerIntent.UNDECIDED),
        (World(old_declares=True, old={"releasing": {qualified_name(X)}}), NEW, OwnerIntent.GIVEN_UP),
        (World(old_declares=True, old={"deleting": True}), NEW, OwnerIntent.GIVEN_UP),
        (World(old={"target": "altered"}), NEW, OwnerIntent.UNDECIDED),
        (World(children=[NEW], old_declares=True), NEW, OwnerIntent.GIVEN_UP),
        (World(children=[NEW], old_declares=True, old={"kept": True}), NEW, OwnerIntent.KEPT),
        (World(children=[NEW], old_declares=True, root={"keeps_children": True}), NEW, OwnerIntent.KEPT),
        (World(children=[NEW], old_declares=True, root={"target": "altered"}), NEAR, OwnerIntent.KEPT),
    ],
)
def test_an_object_is_taken_only_by_a_relative_and_only_once_it_is_given_up(world, claimant, intent):
    assert world.intent(claimant) is intent


POLLS = {"follows": ("url", "main"), "commit": "two"}


@pytest.mark.parametrize(
    ("world", "delays"),
    [
        (World(), {}),
        (World(far={"delay": Delay.FAILING}, near={"delay": Delay.HELD}), {}),
        (World(new={"delay": Delay.HELD}), {NEW: Delay.HELD}),
        (World(new={"spec": SPEC._replace(commit="one")}), {NEW: Delay.UNDELIVERED}),
        (World(new={"spec": SPEC._replace(declaration="was")}, root={"applied": False}), {NEW: Delay.UNDELIVERED}),
        (World(children=[OLD, Owner("b", "absent")], root={"failing": True}), {Owner("b", "absent"): Delay.REFUSED}),
        (World(root=POLLS, new=POLLS | {"commit": "one"}), {NEW: Delay.OTHER_COMMIT}),
        (World(new={"target": "altered"}), {NEW: Delay.RENDERING}),
    ],
)
def test_only_members_that_have_not_rendered_delay_a_prune(world, delays):
    assert world.tree.delays == delays


@pytest.mark.parametrize(
    ("sibling", "awaited"),
    [
        (at("two") | {"delay": Delay.RENDERING}, True),
        (at("two", "uid") | {"delay": Delay.FAILING}, True),
        (at("two", "other") | {"delay": Delay.RENDERING}, False),
        (at("two") | {"delay": Delay.RENDERING, "latest": "1"}, False),
        (at("two") | {"delay": Delay.FAILING}, False),
        (at("two") | {"delay": Delay.GATED}, False),
        ({"delay": Delay.RENDERING}, False),
    ],
)
def test_a_prune_waits_for_no_sibling_in_another_cluster_or_in_one_that_is_down(sibling, awaited):
    assert Peer(NEW, **sibling).may_share_cluster_with(Peer(OLD, **at("one", "uid"))) is awaited


@pytest.mark.parametrize(
    ("world", "rendered", "delay"),
    [
        (World(), SPEC, None),
        (World(old={"delay": Delay.RENDERING}), SPEC, None),
        (World(old={"spec": SPEC._replace(commit="one")}), SPEC._replace(commit="one"), Delay.UNDELIVERED),
        (World(old={"delay": Delay.RENDERING}), SPEC._replace(commit="one"), Delay.RENDERING),
    ],
)
def test_a_prune_waits_for_a_change_that_is_on_its_way_to_the_owner_itself(world, rendered, delay):
    assert decisions.own_delay(world.peers[OLD], rendered, world.tree) is delay


def test_an_instance_at_rest_is_not_read():
    world = World(new={"at_rest": True, "target": "unread"})
    assert world.tree.unread == [] and not decisions.may_want(world.peers[NEW], world.peers[OLD], ())


@pytest.mark.parametrize(
    ("new", "heir"),
    [
        ({}, Heir(NEW)),
        ({"applied": True}, Heir(NEW, takes_it=False)),
        ({"applied": True, "target": "0"}, Heir(NEW, stuck=True)),
    ],
)
def test_an_heir_takes_the_object_unless_it_has_applied_without(new, heir):
    world = World(new=new)
    assert decisions.find_heirs([X, X._replace(name="y")], [world.peers[NEW]], world.revisions) == {X: heir}


def test_forged_parents_in_a_cycle_end():
    world = World(root={"parent": OLD})
    assert decisions.ancestry(OLD, world.peers) == [OLD, ROOT]
