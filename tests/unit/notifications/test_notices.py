"""Which changes of state are told, and that each is told once."""

from typing import get_args

import pytest

from tests.support.objects.notifiers import AFTER, BEFORE, CREATED, summary
from trimtab.model.api.notifier import EventName
from trimtab.notifications.notices import commit_notices, event_notices
from trimtab.notifications.outbox import MAX_WAITING, Outbox, outbox_at, records_of
from trimtab.notifications.pacing import StatusRatePacer, StormPacer

ALL = frozenset(get_args(EventName))
READY, FAILING, WAITING = map(summary, ("ready", "failing", "waiting"))
OLD = summary("ready", since=BEFORE, rendered_at=BEFORE, was_healthy=True)
DRIFTED = summary("ready", drift="it was deleted", drifted_at=AFTER)


def observe(outbox, instance, wanted=ALL):
    for notice in event_notices(outbox.marks(instance.id), instance, wanted, CREATED):
        outbox.add(notice)


def deliver(outbox):
    for notice in (waiting := outbox.waiting()):
        outbox.acknowledge(notice)
    return [notice.event for notice in waiting]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(
    ("states", "events"),
    [
        ([WAITING, READY, READY, WAITING, READY], "Deployed"),
        ([READY, summary("ready", revision=2)], "Deployed Deployed"),
        ([READY, FAILING, WAITING, summary("failing", message="more"), READY], "Deployed Failed Recovered"),
        ([FAILING, summary("failing", reason="RolledBack"), READY], "Failed Failed Recovered Deployed"),
        ([READY, FAILING, READY, FAILING], "Deployed Failed Recovered Failed"),
        ([OLD, FAILING, READY], "Failed Recovered"),
        ([summary("failing", since=BEFORE, rendered_at=BEFORE, was_healthy=True), READY], "Failed Recovered"),
        ([summary("waiting", plan=each) for each in "aab"], "ApprovalRequired ApprovalRequired"),
        ([READY, DRIFTED, DRIFTED], "Deployed Drifted"),
        ([summary("ready", drift="it was deleted", drifted_at=BEFORE)], "Deployed"),
    ],
)
def test_each_change_is_told_once(states, events, restarts):
    outbox, told = Outbox(), []
    for state in states:
        observe(outbox, state)
        told += deliver(outbox)
        outbox = outbox_at(0, records_of([outbox])) if restarts else outbox
    assert told == events.split()


def test_an_event_that_is_not_wanted_still_ends_the_state_before_it():
    outbox = Outbox()
    for state in (FAILING, READY, FAILING):
        observe(outbox, state, frozenset({"Failed"}))
    assert deliver(outbox) == ["Failed", "Failed"]


def test_what_was_not_delivered_is_found_again_after_a_restart():
    observe(outbox := Outbox(), FAILING)
    observe(restarted := outbox_at(0, records_of([outbox])), FAILING)
    assert deliver(restarted) == ["Failed"]


def test_the_queue_is_bounded_and_ends_with_the_present_state():
    outbox = Outbox()
    for state in [READY, FAILING] * 500:
        observe(outbox, state)
        assert len(outbox.waiting()) <= MAX_WAITING
    assert deliver(outbox)[-1] == "Failed"


def test_an_instance_that_has_gone_is_forgotten_once_its_notices_are_sent():
    observe(outbox := Outbox(), FAILING)
    outbox.keep_only(set())
    assert deliver(outbox) == ["Failed"]
    outbox.keep_only(set())
    assert outbox.dump() == {}


@pytest.mark.parametrize(("seconds", "most"), [(1, 1), (20, 5), (100, 17)])
def test_a_storm_of_500_becomes_a_few_messages_that_leave_nobody_out(seconds, most):
    outbox, pacer, messages = Outbox(), StormPacer(), []
    for now in range(seconds + 60):
        for number in range(500 // seconds if now < seconds else 0):
            observe(outbox, summary("failing", f"app-{now}-{number}"))
        for message in pacer.next_messages(outbox, now) if pacer.open_at() <= now else ():
            messages.append(message)
            pacer.record(message, now, delivered=True)
            for notice in message:
                outbox.acknowledge(notice)
    assert len(messages) <= most
    assert sum(map(len, messages)) == len(outbox.dump()) == 500


def test_a_commit_does_not_go_back_to_pending():
    outbox = Outbox()
    for state in (WAITING, READY, WAITING, FAILING, WAITING, summary("waiting", commit="d" * 40)):
        for notice in commit_notices(outbox.marks(state.id), state):
            outbox.add(notice)
    assert [each.state.readiness for each in outbox.waiting()] == ["waiting", "ready", "failing", "waiting"]


def test_commit_statuses_stay_within_the_rate_limit():
    outbox, pacer, sent = Outbox(), StatusRatePacer(), 0
    for number in range(100):
        outbox.add(*commit_notices(outbox.marks(str(number)), summary("ready", str(number))))
    for message in pacer.next_messages(outbox, 0):
        pacer.record(message, 0, delivered=True)
        sent += 1
    assert (sent, pacer.open_at()) == (60, 60)


def test_a_backlog_of_commit_statuses_skips_what_has_passed_and_puts_what_was_refused_last():
    outbox, pacer = Outbox(), StatusRatePacer()
    for name in [*map(str, range(60)), "last"]:
        for readiness in ("waiting", "ready"):
            outbox.add(*commit_notices(outbox.marks(name), summary(readiness, name)))
    for message in pacer.next_messages(outbox, 0):
        assert message[0].state.readiness == "ready"
        pacer.record(message, 0, delivered=False)
    assert next(pacer.next_messages(outbox, 60))[0].instance.id == "last"
