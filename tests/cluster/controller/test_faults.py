"""Random changes, with the operator killed and the API server restarted at random points.

TRIMTAB_SOAK_SEED names the seeds, as `7` or `1-4`. They share the TRIMTAB_SOAK_KILLS. The timing is the machine's own.
"""

import math
import os
import random
import sys
import time

import pytest

from tests.support.cluster.client import SandboxApiError, wait_for
from tests.support.cluster.operator import Operator
from tests.support.cluster.random_user import RandomUser
from tests.support.cluster.refactoring_user import RefactoringUser
from tests.support.seeds import seeds_from

SEEDS = seeds_from("TRIMTAB_SOAK_SEED", "1")
KILLS = math.ceil(int(os.environ.get("TRIMTAB_SOAK_KILLS", "8")) / len(SEEDS))
KILLS_PER_CHECK = 4
KILLS_PER_OUTAGE = 8


class Storm:
    def __init__(self, cluster, operator, rng):
        self.cluster, self.operator, self.rng = cluster, operator, rng
        self.tenants = [RandomUser(cluster, random.Random(rng.random())) for _ in range(3)]
        self.refactorer = RefactoringUser(cluster, random.Random(rng.random()))

    def disturb(self):
        """Returns when the operator is some way into the work that this gave it."""
        steps = [tenant.cause_drift for tenant in self.tenants for _ in range(self.rng.randint(0, 2))]
        steps += [tenant.change_spec for tenant in (*self.tenants, self.refactorer)]
        self.rng.shuffle(steps)
        for step in steps:
            mark = self.cluster.sandbox.audit_log.stat().st_size
            step()
        self._await_writes(mark, self.rng.randint(1, 24))

    def kill(self):
        self.operator.kill()
        for tenant in self.rng.sample(self.tenants, self.rng.randint(0, 2)):
            self.rng.choice([tenant.cause_drift, tenant.change_spec, tenant.delete])()
        self.operator.start()

    def outage(self):
        self.disturb()
        self.cluster.stop_api_server()
        self.cluster.start_api_server()
        wait_for(self._serves_instances, "the CRDs to be served again")

    def check(self):
        for tenant in (*self.tenants, self.refactorer):
            tenant.check()

    def _serves_instances(self):
        try:
            return self.cluster.list("Instance") is not None
        except SandboxApiError:
            return False

    def _await_writes(self, mark, count):
        """There may be fewer to come, and then any moment will do."""
        user, deadline = f'"username":"{self.operator.user}"'.encode(), time.monotonic() + 2
        with self.cluster.sandbox.audit_log.open("rb") as log:
            log.seek(mark)
            while count > 0 and time.monotonic() < deadline:
                line = log.readline()
                count -= user in line and any(
                    b'"verb":"%s"' % verb in line for verb in (b"patch", b"create", b"delete")
                )
                if not line:
                    time.sleep(0.002)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_cluster_ends_equal_to_the_last_spec_and_nothing_wanted_is_lost(own_cluster, seed):
    with Operator(own_cluster) as operator:
        storm = Storm(own_cluster, operator, random.Random(seed))
        for kill in range(1, KILLS + 1):
            storm.disturb()
            storm.kill()
            if kill % KILLS_PER_OUTAGE == KILLS_PER_CHECK:
                storm.outage()
            if kill % KILLS_PER_CHECK == 0 or kill == KILLS:
                storm.check()
                print(f"seed {seed}: sound after {kill} kills", file=sys.stderr)  # xdist passes on no stdout.
        for tenant in storm.tenants:
            tenant.delete()
        storm.check()
        assert "Traceback" not in operator.log(), operator.log()[-20000:]
