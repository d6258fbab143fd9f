import pytest

from trimtab.model.unstructured import mappings_in, nested_get, nested_map

OBJ = {"spec": {"replicas": 0, "ports": [{"port": 80}, "http", None], "selector": {"app": "web"}}, "status": None}


@pytest.mark.parametrize(
    ("path", "value", "mapping", "mappings"),
    [
        ("spec.replicas", 0, {}, []),
        ("spec.selector", {"app": "web"}, {"app": "web"}, []),
        ("spec.ports", [{"port": 80}, "http", None], {}, [{"port": 80}]),
        ("spec.ports.port", None, {}, []),
        ("status.conditions", None, {}, []),
        ("metadata.name", None, {}, []),
    ],
)
def test_a_field_of_another_shape_reads_as_empty(path, value, mapping, mappings):
    keys = path.split(".")
    assert (nested_get(OBJ, *keys), nested_map(OBJ, *keys), mappings_in(OBJ, *keys)) == (value, mapping, mappings)
