"""What a CustomResourceDefinition says about an object that has no status."""

import re

from trimtab.health import catalogue
from trimtab.health.conditions import NO_STATUS, no_status
from trimtab.health.verdict import HEALTHY, Health
from trimtab.model.identity import GroupKind, Obj
from trimtab.model.unstructured import mappings_in, nested_map

_READS_HEALTH = re.compile(r"\.status\..*(conditions?|phase|state)\b", re.IGNORECASE)


def revise_by_crd(health: Health, kind: GroupKind, api_version: str, definition: Obj | None) -> Health:
    """Revise a verdict whose reason is `NoStatus` in the light of the kind's CRD, if that is known."""
    if health.reason != NO_STATUS:
        return health
    name = api_version.rpartition("/")[2]
    versions = mappings_in(definition or {}, "spec", "versions")
    version = next((each for each in versions if each.get("name") == name), None)
    if version is None:
        return HEALTHY if health.healthy else health
    has_subresource = nested_map(version, "subresources").get("status") is not None
    if rule := catalogue.rule_for(kind):
        # A rule for a whole group also meets kinds that its author never saw.
        may_have_status = has_subresource or "status" in nested_map(version, "schema", "openAPIV3Schema", "properties")
        return health if rule.kind or may_have_status else HEALTHY
    paths = (str(column.get("jsonPath")) for column in mappings_in(version, "additionalPrinterColumns"))
    return no_status() if has_subresource and any(map(_READS_HEALTH.match, paths)) else HEALTHY
