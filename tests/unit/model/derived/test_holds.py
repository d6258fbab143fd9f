import pytest

from trimtab.model.api.instance import Instance
from trimtab.model.api.status import HistoryEntry, SourceStatus
from trimtab.model.derived.holds import missed_commit

OLD, NEW = "ab" * 20, "cd" * 20


@pytest.mark.parametrize(
    ("ref", "missed"),
    [(NEW, True), (NEW.upper(), True), (OLD, False), (OLD.upper(), False), ("main", False), (None, False)],
)
def test_only_another_commit_in_the_spec_is_missed(ref, missed):
    instance = Instance.parse({"metadata": {"name": "web"}, "spec": {"git": {"url": "https://git/web", "ref": ref}}})
    latest = HistoryEntry.model_construct(source=SourceStatus(digest=OLD))
    assert missed_commit(instance, latest) is missed
