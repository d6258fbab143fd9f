"""Charts that others wrote, from the directory that TRIMTAB_REAL_CHARTS names."""

import os
from pathlib import Path

import pytest

from tests.support.cluster.operator import Operator
from tests.support.fixtures import running_cluster
from tests.support.objects.drift import repaired, uid
from tests.support.objects.instances import Instance

CHARTS = os.environ.get("TRIMTAB_REAL_CHARTS", "")
pytestmark = pytest.mark.skipif(not CHARTS, reason="TRIMTAB_REAL_CHARTS is not set")

VALUES = {
    "podinfo": {"redis": {"enabled": True}},
    "dapr": {},
    "kube-prometheus-stack": {
        # No webhook can answer in the sandbox.
        "prometheusOperator": {"admissionWebhooks": {"enabled": False}, "tls": {"enabled": False}},
        # A checkout lacks these sub-charts.
        **{name: {"enabled": False} for name in ("nodeExporter", "kubeStateMetrics", "grafana")},
    },
}
# Nothing in a sandbox gives a Prometheus or an Alertmanager its status.
NO_CONTROLLER = [{"group": "monitoring.coreos.com", "current": "true"}]


@pytest.fixture(scope="module")
def real(tools, tmp_path_factory):
    """A cluster of its own, since these charts make cluster-wide objects with fixed names."""
    with running_cluster(tmp_path_factory.mktemp("real")) as running:
        running.charts = Path(CHARTS).absolute()
        with Operator(running, "--charts-dir", running.charts) as running.operator:
            yield running


def instance_of(real, chart):
    if not (real.charts / chart).is_dir():
        pytest.skip(f"{chart} is not in {real.charts}")
    return Instance(real, real.new_namespace(), chart)


@pytest.mark.parametrize("chart", VALUES)
def test_it_converges_shows_no_drift_and_goes(real, chart):
    app = instance_of(real, chart)
    app.apply(chart={"name": chart}, values=VALUES[chart], healthChecks=NO_CONTROLLER).ready(180)
    mark = real.audit_mark()
    real.operator.restart()
    app.reconcile()
    assert not app.ready()["drift"]["details"]
    writes = real.audit(mark, user=real.operator.user, writes=True)
    assert {each["objectRef"]["resource"] for each in writes} == {"instances"}  # The echo of reconcile-at.
    kinds = app.get()["status"]["inventory"]["kinds"]
    app.delete()
    assert real.kubectl("get", ",".join(kinds), "-A", "-l", f"trimtab.dev/instance={chart}", "-o=name").stdout == ""


def test_podinfo_is_adopted_from_helm_repaired_and_loses_its_redis(real):
    app = instance_of(real, "podinfo")
    real.helm(
        "-n", app.namespace, "install", "podinfo", real.charts / "podinfo", "--set", "redis.enabled=true", "--wait"
    )

    def identities():
        return {uid(obj) for kind in ("Deployment", "ReplicaSet", "Service") for obj in real.list(kind, app.namespace)}

    before = identities()
    app.apply(chart={"name": "podinfo"}, values=VALUES["podinfo"], takeover=True).ready()
    assert identities() == before and not real.helm("-n", app.namespace, "list", "-q").stdout.strip()
    real.kubectl("-n", app.namespace, "set", "image", "deployment/podinfo", "podinfo=example.com/other:1")
    patch = '[{"op": "replace", "path": "/spec/ports/0/port", "value": 1}]'
    real.kubectl("-n", app.namespace, "patch", "service/podinfo", "--type=json", "-p", patch)
    real.kubectl("-n", app.namespace, "delete", "configmap/podinfo-redis", "--wait=false")
    assert repaired(app, "Deployment", "podinfo")["by"] == "kubectl-set"
    assert repaired(app, "Service", "podinfo")["by"] == "kubectl-patch"
    repaired(app, "ConfigMap", "podinfo-redis")
    app.patch(values={"redis": {"enabled": False}}).ready()
    assert not any(app.object(kind, "podinfo-redis") for kind in ("ConfigMap", "Deployment", "Service"))
