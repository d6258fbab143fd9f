"""A part of a page that may fail to be read while the rest is shown."""

from collections.abc import Awaitable
from typing import NamedTuple

from trimtab.kube.errors import ApiError
from trimtab.model.errors import Failure


class PageSection(NamedTuple):
    """A part of a page, or why the viewer does not get it."""

    value: object
    fault: str = ""


async def section(reading: Awaitable[object]) -> PageSection:
    """Read a part of a page, so that its failure does not take the rest with it."""
    try:
        return PageSection(await reading)
    except ApiError as error:
        if error.status in (0, 401):
            raise
        return PageSection(None, f"{'Forbidden' if error.status == 403 else 'Not available'}: {error.message}")
    except Failure as failure:
        return PageSection(None, str(failure))
