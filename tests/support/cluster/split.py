"""Two sandboxes that look like one, so that tests written for one cluster run with their objects in another."""

import os

import pytest

from tests.support.cluster.client import Cluster
from tests.support.objects.clusters import cluster_spec, kubeconfig_of, kubeconfig_secret
from tests.support.objects.instances import resource

IS_SPLIT = bool(os.environ.get("TRIMTAB_TEST_REMOTE"))

_SECRET = "trimtab-test-destination"


def one_cluster(why):
    """Marks a test that `make test-remote` cannot run."""
    return pytest.mark.skipif(IS_SPLIT, reason=why)


class SplitCluster(Cluster):
    """Stands for the destination. Only Trimtab's own kinds, its Events and its Secrets are in `control`.

    Each Instance that is applied gets a `spec.cluster`, with credentials that bear the latest operator's name. A parent
    gets none: its inline children do. One from Git that is called `root` counts as a parent.
    """

    def __init__(self, control, destination):
        super().__init__(destination.sandbox)
        self.control, self._login = control, kubeconfig_of(destination)

    def operator_kubeconfig(self, user):
        self._login = kubeconfig_of(self, user=user)
        return self.control.operator_kubeconfig(user)

    def destination_spec(self, namespace):
        self.control.apply(resource("v1", "Namespace", namespace))
        self.control.apply(kubeconfig_secret(self._login, namespace, _SECRET))
        return {"cluster": cluster_spec(_SECRET)}

    def apply(self, obj, *args, **options):
        return self._side(obj["kind"], obj["metadata"]["name"]).apply(self.as_applied(obj), *args, **options)

    def create(self, obj, manager="test"):
        return self._side(obj["kind"], obj["metadata"].get("name", "")).create(self.as_applied(obj), manager)

    def get(self, kind, name, *args):
        return self._side(kind, name).get(kind, name, *args)

    def list(self, kind, *args, **options):
        return self._side(kind).list(kind, *args, **options)

    def patch(self, kind, name, *args, **options):
        return self._side(kind, name).patch(kind, name, *args, **options)

    def delete(self, kind, name, *args):
        if kind == "Namespace":
            self.control.delete(kind, name)
        return self._side(kind, name).delete(kind, name, *args)

    def kubectl(self, *args, **options):
        about_instance = any(str(each).startswith("inst/") for each in args)
        return (self.control if about_instance else super()).kubectl(*args, **options)

    def as_applied(self, obj, namespace=None):
        if obj["kind"] != "Instance" or (obj["metadata"]["name"] == "root" and "git" in obj["spec"]):
            return obj
        spec, namespace = obj["spec"], obj["metadata"].get("namespace", namespace)
        if any(each.get("kind") == "Instance" for each in spec.get("resources", ())):
            return obj | {"spec": spec | {"resources": [self.as_applied(one, namespace) for one in spec["resources"]]}}
        return obj | {"spec": spec | self.destination_spec(namespace)}

    def _side(self, kind, name=""):
        at_home = kind in ("Instance", "InputProvider", "Event") or (kind == "Secret" and name.startswith("trimtab"))
        return self.control if at_home else super()
