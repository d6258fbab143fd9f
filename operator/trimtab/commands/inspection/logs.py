"""The logs of one container, and of all the Pods of a tree of Instances. Secrets are masked."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import NamedTuple

import aiohttp

from trimtab.commands.inspection.dependents import InstanceObjects
from trimtab.commands.inspection.instances import InspectedInstance, InstanceInspector
from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError
from trimtab.model import kinds
from trimtab.model.identity import Ref
from trimtab.model.runtime.clock import parse_timestamp, timestamp
from trimtab.model.unstructured import nested_map

_CONCURRENCY = 8
_RETRY_SECONDS = 1
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


@dataclass(frozen=True)
class LogQuery:
    """Which lines are wanted."""

    container: str | None = None
    tail: int | None = None
    since_seconds: int | None = None
    previous: bool = False

    def params(self) -> dict[str, str]:
        given = {"tailLines": self.tail, "sinceSeconds": self.since_seconds, "previous": self.previous and "true"}
        return {key: str(value) for key, value in given.items() if value is not None and value is not False}


class Container(NamedTuple):
    """One run of a container of an Instance's Pod."""

    instance: InspectedInstance
    pod: Ref
    name: str
    run: tuple[str, int]
    """The Pod's UID, and how often the container has been restarted."""
    is_running: bool
    why_no_log: str


class LogLine(NamedTuple):
    """A line that a container wrote."""

    time: float
    container: Container
    text: str


def containers_of(tree: Sequence[InstanceObjects], query: LogQuery) -> Iterator[Container]:
    for each in tree:
        for pod in sorted(each.pods, key=Ref.of):
            status = nested_map(pod, "status")
            for key, status_key in (("initContainers", "initContainerStatuses"), ("containers", "containerStatuses")):
                statuses = {one["name"]: one for one in status.get(status_key) or ()}
                for name in (one["name"] for one in pod["spec"].get(key) or ()):
                    if query.container not in (None, name):
                        continue
                    state, last = (nested_map(statuses.get(name, {}), part) for part in ("state", "lastState"))
                    if query.previous:
                        why = "" if last else "has not been restarted"
                    else:
                        cause = nested_map(state, "waiting").get("reason") or status.get("phase") or "Pending"
                        why = "" if last or state.keys() - {"waiting"} else f"has not started: {cause}"
                    run = pod["metadata"]["uid"], statuses.get(name, {}).get("restartCount", 0)
                    yield Container(each.instance, Ref.of(pod), name, run, "running" in state, why)


async def read_log(client: Client, pod: Ref, container: str, params: Mapping[str, str]) -> AsyncIterator[list[str]]:
    """A container's lines, as many at a time as have arrived. They are not masked yet."""
    path = (await client.discovery.resource(kinds.POD)).path(pod.namespace, pod.name)
    try:
        opened = client.transport.open(f"{path}/log", {**params, "container": container}, "*/*", user=client.user)
        async with await opened as response:
            rest = b""
            async for chunk in response.content.iter_any():
                *lines, rest = (rest + chunk).split(b"\n")
                yield [_text(line) for line in lines]
            if rest:
                yield [_text(rest)]
    except (aiohttp.ClientError, TimeoutError):
        raise ApiError(504, "the Pod's node did not send the logs in time") from None


async def read_logs(inspector: InstanceInspector, containers: Sequence[Container], query: LogQuery) -> list[LogLine]:
    """What the containers have written so far, oldest first."""
    semaphore = asyncio.Semaphore(_CONCURRENCY)

    async def read(container: Container) -> list[LogLine]:
        try:
            async with semaphore:
                return [line async for lines in _timed_lines(container, query.params()) for line in lines]
        except ApiError as error:
            if error.status != 404:  # The Pod has gone since it was listed.
                inspector.note_failure(error, container.pod)
            return []

    logs = await asyncio.gather(*(read(each) for each in containers if not each.why_no_log))
    return sorted((line for lines in logs for line in lines), key=lambda line: line.time)


class LogFollower:
    """Streams the log of each running container, and of those that start later. Close it when done."""

    def __init__(self, inspector: InstanceInspector, query: LogQuery, show: Callable[[list[LogLine]], None]) -> None:
        self._inspector, self._query, self._show = inspector, query, show
        self._streams: dict[tuple[str, tuple[str, int]], asyncio.Task[None]] = {}
        self._running: dict[tuple[str, tuple[str, int]], Container] = {}
        self._has_begun = False

    def update(self, containers: Sequence[Container]) -> None:
        """Take in which containers there are now. One that starts later is shown from its first line."""
        params = {} if self._has_begun else self._query.params()
        present = {(each.name, each.run): each for each in containers if not each.why_no_log}
        self._running = {key: each for key, each in present.items() if each.is_running}
        for key, stream in list(self._streams.items()):
            if stream.done():
                stream.result()  # A closed pipe ends the command.
                if key not in present:
                    del self._streams[key]
        for key in present.keys() - self._streams.keys():
            self._streams[key] = asyncio.create_task(self._stream(present[key], params))
        self._has_begun = True

    def close(self) -> None:
        for stream in self._streams.values():
            stream.cancel()

    async def _stream(self, container: Container, params: Mapping[str, str]) -> None:
        """No request lasts for ever, so each one goes on after the last line that the one before it gave."""
        last_time, shown_at_last_time = 0.0, 0
        while True:
            to_skip = shown_at_last_time
            try:
                async with aclosing(_timed_lines(container, {**params, "follow": "true"})) as batches:
                    async for lines in batches:
                        new, resumed_at = [], last_time
                        for line in lines:
                            if to_skip and line.time <= resumed_at:
                                to_skip -= line.time == resumed_at
                                continue
                            shown_at_last_time = shown_at_last_time + 1 if line.time == last_time else 1
                            last_time, to_skip = line.time, 0
                            new.append(line)
                        self._show(new)
            except ApiError as error:
                if error.status not in (0, 404, 504):  # An outage is reported once for the Instance.
                    self._inspector.note_failure(error, container.pod)
                if error.status in (403, 404):
                    return
            await asyncio.sleep(_RETRY_SECONDS)
            if (latest := self._running.get((container.name, container.run))) is None:
                return
            container = latest  # It may have a new connection.
            params = {"sinceTime": timestamp(last_time)} if last_time else params


def _text(line: bytes) -> str:
    return _COLOUR_CODE.sub("", line.decode(errors="replace").removesuffix("\r"))


async def _timed_lines(container: Container, params: Mapping[str, str]) -> AsyncGenerator[list[LogLine], None]:
    instance, time = container.instance, 0.0
    async for lines in read_log(instance.client, container.pod, container.name, {**params, "timestamps": "true"}):
        timed = []
        for line in lines:
            stamp, _, text = line.partition(" ")
            try:
                time = parse_timestamp(stamp)
            except ValueError:
                text = line  # The kubelet's own complaints have no time.
            timed.append(LogLine(time, container, instance.masker.mask(text)))
        yield timed
