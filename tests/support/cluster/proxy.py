"""Stands on loopback between an operator and the sandbox's API server, and fails on demand."""

import asyncio
import contextlib
import json
import ssl
import threading
import time

from trimtab.sandbox.ports import HOST

RETRY_AFTER = 2
_THROTTLED = b"HTTP/1.1 429 Slow\r\nRetry-After: %d\r\nConnection: close\r\nContent-Length: 0\r\n\r\n" % RETRY_AFTER


class Proxy:
    """`with Proxy(cluster) as proxy:`. It speaks plain HTTP, so its clients log in with a token."""

    def __init__(self, cluster):
        self.requests = []
        """The time and the first line of each."""
        self._cluster = cluster
        self._tls = ssl.create_default_context(cafile=cluster.sandbox.state / "ca.crt")
        self._links, self._silent, self._faults = {}, set(), {}
        self._cut, self._answer = False, None
        self._before = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._server = self._call(asyncio.start_server(self._link, HOST, 0))
        return self

    def __exit__(self, *error):
        self._loop.call_soon_threadsafe(self._server.close)
        self.cut()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def kubeconfig(self, service_account):
        path = self._cluster.kubeconfig_for(service_account=service_account)
        config = json.loads(path.read_text())
        config["clusters"][0]["cluster"] = {"server": f"http://{HOST}:{self._server.sockets[0].getsockname()[1]}"}
        path.write_text(json.dumps(config))
        return path

    def cut(self):
        """Close every connection, and each new one until `restore`."""
        self._cut = True
        self._call(self._end_links())

    def lose_backend(self, status):
        """As a gateway with no API server behind it: answer each new request with this status until `restore`."""
        self._answer = b"HTTP/1.1 %d No backend\r\nConnection: close\r\nContent-Length: 0\r\n\r\n" % status

    def restore(self):
        self._cut, self._answer = False, None

    def silence(self):
        """As a NAT that forgot them: the present watches carry nothing more, and end only on a new request."""
        self._call(self._mute_links())

    def swallow(self, text):
        """Never answer the next request whose first line holds this."""
        self._faults[text] = b""

    def before(self, text, call):
        """Hold each request whose first line has this text, until `call` has returned in a thread of its own."""
        self._before[text] = call

    def throttle(self, *texts):
        """For each text, answer 429 to the next request whose first line holds it."""
        self._faults |= dict.fromkeys(texts, _THROTTLED)

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    async def _mute_links(self):
        self._silent |= {link for link, last_request in self._links.items() if "watch=" in last_request}

    async def _end_links(self):
        for link in self._links:
            link.cancel()
        await asyncio.gather(*self._links, return_exceptions=True)

    async def _link(self, reader, writer):
        link = asyncio.current_task()
        self._links[link] = ""
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.CancelledError):
            if not self._cut:
                await self._join(link, reader, writer)
        del self._links[link]

    async def _join(self, link, reader, writer):
        answers, server = await asyncio.open_connection(HOST, self._cluster.sandbox.api.port, ssl=self._tls)
        answering = asyncio.create_task(self._pass_answers(link, answers, writer))
        try:
            while data := await reader.read(1 << 16):
                line = _request_line(data)
                if line and link in self._silent:
                    return
                self._links[link] = line or self._links[link]
                if line and (answer := self._fault_for(line)) is not None:
                    writer.write(answer)
                    self._silent.add(link)
                for call in [call for text, call in list(self._before.items()) if line and text in line]:
                    await asyncio.to_thread(call)
                if link not in self._silent:
                    server.write(data)
        finally:
            answering.cancel()
            server.transport.abort()

    async def _pass_answers(self, link, answers, writer):
        with contextlib.suppress(OSError):
            while data := await answers.read(1 << 16):
                if link not in self._silent:
                    writer.write(data)
        if link not in self._silent:
            writer.close()

    def _fault_for(self, line):
        self.requests.append((time.monotonic(), line))
        return next((self._faults.pop(text) for text in list(self._faults) if text in line), self._answer)


def _request_line(data):
    line = data.partition(b"\r\n")[0].decode(errors="replace")
    return line if line.endswith(" HTTP/1.1") else None
