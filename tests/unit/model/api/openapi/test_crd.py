import pytest

from trimtab.model.api.openapi.crd import crds

SCHEMAS = {crd["spec"]["names"]["kind"]: crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] for crd in crds()}


def nodes_of(node):
    yield node
    for child in (*node.get("properties", {}).values(), node.get("items"), node.get("additionalProperties")):
        if child:
            yield from nodes_of(child)


@pytest.mark.parametrize("kind", ["Instance", "InputProvider", "Notifier"])
def test_a_schema_is_structural(kind):
    for node in nodes_of(SCHEMAS[kind]):
        assert not node.keys() & {"$ref", "anyOf", "const"}
        assert node.keys() & {"type", "x-kubernetes-int-or-string", "x-kubernetes-preserve-unknown-fields"}


@pytest.mark.parametrize("kind", ["Instance", "InputProvider", "Notifier"])
def test_the_only_default_of_a_status_says_that_nothing_was_observed(kind):
    nodes = nodes_of(SCHEMAS[kind]["properties"]["status"])
    assert [node["default"] for node in nodes if "default" in node] == [{"observedGeneration": -1}]


@pytest.mark.parametrize(("field", "default"), [("interval", "5m"), ("wait", True), ("dialect", None), ("test", None)])
def test_a_field_that_the_first_release_lacks_gets_no_stored_default(field, default):
    assert SCHEMAS["Instance"]["properties"]["spec"]["properties"][field].get("default") == default
