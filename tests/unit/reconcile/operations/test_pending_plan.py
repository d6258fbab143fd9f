"""What a revision that awaits approval says that it would do."""

import pytest

from tests.support.chain import app
from tests.support.objects.buckets import bucket

__all__ = ["app"]


async def test_a_plan_names_what_changes_and_nothing_is_written(app):
    await app.edit(bucket("same"), bucket("resized"), bucket("dropped"))
    app.driver.writes.clear()

    await app.edit(bucket("same"), bucket("resized", 2), bucket("added"), approval="Manual")

    plan = app.reconciler.status.plan
    assert (plan.create, plan.update, plan.delete) == (["Bucket/added"], ["Bucket/resized"], ["Bucket/dropped"])
    assert app.driver.writes == []


@pytest.mark.parametrize(("notes", "policy"), [({"prune": "disabled"}, "Guarded"), ({}, "Never")])
async def test_an_object_that_would_be_retained_is_no_deletion(app, notes, policy):
    await app.edit(bucket("same"), bucket("dropped", **notes))

    assert await app.edit(bucket("same"), approval="Manual", prunePolicy=policy) == "ApprovalRequired"
    assert app.reconciler.status.plan.delete == []


async def test_the_digest_outlives_a_restart_but_not_another_revision(app):
    await app.edit(bucket("a"))
    await app.edit(bucket("a", 2), approval="Manual")
    digest = app.reconciler.status.plan.digest

    app.restart()
    await app.settle()
    assert app.reconciler.status.plan.digest == digest

    await app.edit(bucket("a", 3), approval="Manual")
    assert app.reconciler.status.plan.digest != digest
