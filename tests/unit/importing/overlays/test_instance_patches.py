"""Kustomize's targets, which are regular expressions, as the selectors of an Instance."""

import pytest

from trimtab.importing.fields import FieldTracker
from trimtab.importing.overlays.instance_patches import object_selectors
from trimtab.importing.repository.document import RepositoryDocument


def convert(target):
    tracker = FieldTracker()
    selectors = object_selectors(tracker.open(RepositoryDocument("a.yaml", 1, "", ""), {"target": target}), target)
    return selectors, [each.field for each in tracker.findings]


@pytest.mark.parametrize(
    ("target", "selectors"),
    [
        ({"kind": "Deployment", "version": "v1", "name": ".*"}, [{"kind": "Deployment"}]),
        ({"name": "^web-.*$"}, [{"name": "web-*"}]),
        ({"name": r"a\.b"}, [{"name": "a.b"}]),
        ({"name": "app-(?:a|b)-1"}, [{"name": "app-a-1"}, {"name": "app-b-1"}]),
        ({"kind": "Job|Pod", "name": "x"}, [{"kind": "Job", "name": "x"}, {"kind": "Pod", "name": "x"}]),
        ({"labelSelector": "tier in (a,b)"}, [{"labelSelector": "tier in (a,b)"}]),
    ],
)
def test_alternatives_and_wildcards_become_selectors(target, selectors):
    assert convert(target) == (selectors, [])


@pytest.mark.parametrize(
    "target", [{"name": "web-[0-9]+"}, {"name": "(a|b)-(c|d)"}, {"kind": "Cluster.*"}, {"annotationSelector": "a=b"}]
)
def test_any_other_target_selects_nothing_and_is_reported(target):
    assert convert(target) == ([], ["target"])
