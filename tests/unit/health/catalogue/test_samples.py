"""The catalogue's rules, each against the samples that are kept for its group."""

import pytest

from tests.support.objects.health_samples import SAMPLES, object_of
from trimtab.health import catalogue
from trimtab.health.rules import assess
from trimtab.model.identity import GroupKind


@pytest.mark.parametrize(
    ("group", "sample"),
    [
        pytest.param(group, sample, id=f"{group} {sample['kind']} {sample['case']}")
        for group, samples in SAMPLES.items()
        for sample in samples
    ],
)
def test_a_sample_gets_its_verdict(group, sample):
    health = assess(object_of(group, sample))
    assert health.state.value == sample["expect"], health
    assert health.reason != "RuleError", health
    assert sample.get("says", "") in health.message


@pytest.mark.parametrize("group", sorted(catalogue.files()))
def test_each_rule_is_in_its_groups_file_and_has_a_healthy_and_an_unhealthy_sample(group):
    judged = {
        (catalogue.rule_for(GroupKind.of(object_of(group, sample))), sample["expect"] == "Current")
        for sample in SAMPLES[group]
    }
    for rule in catalogue.shipped_rules(group):
        assert rule.group == group
        assert (rule, True) in judged, f"{rule.origin} has no healthy sample"
        always_healthy = rule.current.text == "true" and not (rule.failed or rule.in_progress)
        assert always_healthy or (rule, False) in judged, f"{rule.origin} has no unhealthy sample"
