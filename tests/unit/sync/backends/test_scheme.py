"""What a plug-in may register."""

import pytest
from pydantic import BaseModel

from trimtab.model.identity import GroupKind
from trimtab.sync.backends.scheme import Driver, Scheme


class Size(BaseModel):
    size: int


class Buckets(Driver):
    observe = diff = reconcile = delete = None


@pytest.fixture
def scheme():
    made = Scheme()
    made.register("example.com/v2", "Bucket", Size, Buckets())
    return made


def test_the_versions_of_a_kind_are_one_kind(scheme):
    scheme.register("example.com/v1", "Bucket", Size, Buckets())
    assert scheme.kinds == {GroupKind("example.com", "Bucket")}
    assert scheme.supported_kinds() == [("example.com/v1", "Bucket"), ("example.com/v2", "Bucket")]
    assert not scheme.versions(GroupKind("other.example.com", "Bucket"))


@pytest.mark.parametrize(
    ("version", "spec_type", "driver", "error", "message"),
    [
        ("v2", Size, Buckets(), ValueError, "has a driver already"),
        ("v1", dict, Buckets(), TypeError, "pydantic model class"),
        ("v1", Size(size=1), Buckets(), TypeError, "pydantic model class"),
        ("v1", Size, Buckets, TypeError, "object of a trimtab.Driver subclass"),
    ],
)
def test_a_wrong_registration_is_refused(scheme, version, spec_type, driver, error, message):
    with pytest.raises(error, match=message):
        scheme.register(f"example.com/{version}", "Bucket", spec_type, driver)
    assert scheme.supported_kinds() == [("example.com/v2", "Bucket")]


def test_a_scheme_in_use_takes_no_more_kinds(scheme):
    scheme.freeze()
    with pytest.raises(RuntimeError, match="already in use"):
        scheme.register("example.com/v1", "Queue", Size, Buckets())
