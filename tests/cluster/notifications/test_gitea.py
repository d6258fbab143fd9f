"""Commit statuses at a real Gitea."""

import json

import pytest

from tests.support.objects.instances import config_map
from tests.support.objects.notifiers import notifier, notifier_message, receiver_secret
from tests.support.waiting import wait_for

pytestmark = pytest.mark.long


def test_each_commit_gets_its_own_status(app, managed, gitea):
    user = gitea.user()
    repository = user.repository()

    def states(commit):
        statuses = sorted(repository.call("GET", f"statuses/{commit}") or (), key=lambda each: each["id"])
        assert {each["context"] for each in statuses} <= {f"trimtab/{app.namespace}/app"}
        return [each["status"] for each in statuses]

    managed.apply(receiver_secret(namespace=app.namespace, token=user.token))
    options = {"provider": "Gitea", "apiUrl": gitea.api_url}
    managed.apply(notifier(namespace=app.namespace, kind="commitStatus", options=options))
    notifier_message(managed, app.namespace)
    waiting = config_map("a", annotations={"trimtab.dev/ready": "has(self.data.started)"})
    good = repository.commit({"site/a.yaml": json.dumps(waiting)})
    app.apply(git={"url": repository.url, "path": "site"})
    wait_for(lambda: states(good) == ["pending"], "pending")
    managed.patch("ConfigMap", "a", app.namespace, {"data": {"started": "yes"}})
    wait_for(lambda: states(good) == ["pending", "success"], "success")
    broken = repository.commit({"site/a.yaml": "kind: ["})
    app.reconcile()
    wait_for(lambda: states(broken) == ["failure"], "failure")
    assert states(good) == ["pending", "success"]
