"""One `apply` hands objects over, and `diff` shows that as a move."""

import json

import pytest

from tests.support.cli.sets import AppliedSet
from tests.support.objects.instances import config_map, resource


def nested(name, *objects, **spec):
    return resource("trimtab.dev/v1alpha1", "Instance", name, spec={"resources": list(objects), **spec})


def test_apply_moves_splits_renames_and_merges_as_diff_foresees(cluster, tmp_path):
    site, x, y = AppliedSet(cluster, tmp_path), config_map("x"), config_map("y")
    site.holds(nested("a", x, y)).apply()
    uid = site.object("ConfigMap", "x")["metadata"]["uid"]
    steps = [
        ("b", [nested("a", y, dependsOn=[{"name": "b"}]), nested("b", x)]),
        ("c", [nested("a", y), nested("c", x, dependsOn=[{"name": "a"}])]),
        (None, [nested("a", y), x]),
        ("a", [nested("a", y, x)]),
    ]
    for to, objects in steps:
        shown = site.holds(*objects).diff(code=1).stdout
        assert [line.split(":")[0] for line in shown.splitlines() if "/x " in line and line[0] != " "] == [
            f"~ ConfigMap/{site.namespace}/x  move"
        ], shown
        site.apply()
        metadata = site.object("ConfigMap", "x")["metadata"]
        assert (metadata["labels"].get("trimtab.dev/instance"), metadata["uid"]) == (to, uid), json.dumps(metadata)
    site.diff()


def test_a_refused_child_fails_alone_in_diff_and_apply(cluster, tmp_path):
    children = [nested("a", config_map("a"), intervall="5m"), nested("b", config_map("b"))]
    site = AppliedSet(cluster, tmp_path).holds(nested("parent", *children))
    shown = site.diff(code=2).stdout
    assert f"Instance/{site.namespace}/a  refused" in shown and f"ConfigMap/{site.namespace}/b  create" in shown
    failed = site.apply(code=2)
    assert "intervall" in failed.stdout + failed.stderr and site.names("ConfigMap") == {"b"}


@pytest.mark.long
@pytest.mark.parametrize(("shared", "runs"), [("created once", True), ("moves", False), ("taken already", False)])
def test_diff_lists_a_delete_hook_exactly_if_it_runs(cluster, tmp_path, shared, runs):
    site, y = AppliedSet(cluster, tmp_path), config_map("y")
    x = config_map("x", annotations={"trimtab.dev/apply": "if-not-present"} if shared == "created once" else None)
    wipe = config_map("wipe", annotations={"helm.sh/hook": "pre-delete"})
    site.holds(nested("old", x, y, wipe), nested("other", config_map("z"))).apply()
    if shared == "taken already":
        cluster.kubectl("label", "-n", site.namespace, "--overwrite", "configmap/x", "trimtab.dev/instance=third")

    site.holds(nested("other", config_map("z"), *([] if shared == "taken already" else [x])))
    shown = site.diff(code=1).stdout
    site.apply()

    assert ("wipe" in site.names("ConfigMap")) is runs
    assert ("a pre-delete hook" in shown) is runs, shown
