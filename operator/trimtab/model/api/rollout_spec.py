"""The parts of an Instance's spec that say when a new revision starts, and how fast it reaches nested Instances."""

import math
from typing import Annotated, Literal

from pydantic import Field

from trimtab.model.api.schema import Duration, Schema

_Count = Annotated[int, Field(ge=1, strict=True)]
_Percentage = Annotated[str, Field(pattern=r"^(100|[1-9][0-9]?)%$")]


class RolloutSpec(Schema):
    """How fast a new revision reaches the nested Instances, which are the rollout's members."""

    max_parallel: _Count | _Percentage | None = None
    """How many nested Instances may be updated and not yet healthy at once, as a number or a percentage. Default:
    all."""
    max_failed: int = Field(default=0, ge=0)
    """How many nested Instances may fail or be unreachable before the rollout stops."""
    soak: Duration = "0s"
    """How long a wave has to stay healthy before the next begins."""
    approve_before: list[int] = []
    """The waves that wait for `trimtab approve`."""

    def parallel_limit(self, members: int) -> int:
        """`maxParallel` as a number. A percentage is rounded up."""
        if isinstance(self.max_parallel, str):
            return math.ceil(members * int(self.max_parallel.removesuffix("%")) / 100)
        return self.max_parallel or members


class Window(Schema):
    """A recurring time in which new revisions may start, or may not."""

    kind: Literal["Allow", "Deny"]
    """A new revision starts only inside an `Allow`, if there is one, and outside every `Deny`."""
    schedule: str = Field(min_length=1, max_length=200)
    """When the window begins, as a cron schedule of five fields."""
    duration: Duration
    """How long it lasts."""
    time_zone: str = Field(default="UTC", min_length=1, max_length=100)
    """The schedule's time zone, by its IANA name."""
