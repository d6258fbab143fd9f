"""Reads what an Instance's `verify` trusts, and has the source's signature checked against that."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from trimtab.model.api.instance import Instance
from trimtab.model.api.source_spec import ChartSource, RemoteSource
from trimtab.model.errors import MissingObject, Reason
from trimtab.model.identity import Obj
from trimtab.model.reader import Reader
from trimtab.render.inputs.secrets import read_secret
from trimtab.sources.manager import SourceManager
from trimtab.sources.resolved import ResolvedSource

if TYPE_CHECKING:
    from trimtab.sources.verify.verifier import SignatureVerifier


class SignerFinder:
    """Finds the trusted signer of an Instance's source. Nothing is imported for that until an Instance has `verify`."""

    def __init__(self, sources: SourceManager) -> None:
        self._sources = sources

    async def find(
        self, instance: Instance, source: RemoteSource, resolved: ResolvedSource, reader: Reader
    ) -> str | None:
        """Who signed what the source resolved to. It is None without `verify`, and for a working copy."""
        if source.verify is None or not await self._sources.needs_server(source):
            return None
        from trimtab.sources.verify.trust import TrustPolicy

        keys = source.verify.secret_ref
        trust = TrustPolicy.of(
            await _read_keys(instance, reader, keys.name) if keys else None, source.verify.identities
        )
        return await self._verifier.verify(instance.owner, resolved, trust, _describe(source))

    @cached_property
    def _verifier(self) -> "SignatureVerifier":
        from trimtab.sources.verify.verifier import SignatureVerifier

        return SignatureVerifier()


async def _read_keys(instance: Instance, reader: Reader, name: str) -> Obj:
    try:
        return await read_secret(instance, reader, "verify", name, "verify.secretRef")
    except MissingObject as absent:
        raise MissingObject(Reason.VERIFICATION_FAILED, absent.missing, absent.named_by) from None


def _describe(source: RemoteSource) -> str:
    """The source's name for a message, with no password or query."""
    url = source.repo if isinstance(source, ChartSource) else source.url
    shown = re.sub(r"(?<=://)[^/]*@", "", url, count=1).partition("?")[0]
    return f"chart {source.name} in {shown}" if isinstance(source, ChartSource) else shown
