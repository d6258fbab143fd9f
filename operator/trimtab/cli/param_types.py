"""Parses and checks the values of flags, from the command line or the environment."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from trimtab.model.names import BUILT_IN_RENDERERS
from trimtab.model.runtime.programs import RegisteredPrograms, parse_command


class LineListType(click.types.StringParamType):
    """Text that may hold spaces and commas, so that a variable lists one on each line."""

    def split_envvar_value(self, rv: str) -> list[str]:
        return [line.strip() for line in rv.splitlines() if line.strip()]


class CommaSeparated(click.ParamType[str]):
    """A repeatable flag's type, whose environment variable holds a list."""

    def __init__(self, each: click.ParamType[str]) -> None:
        self.name, self._each = each.name, each

    def split_envvar_value(self, rv: str) -> list[str]:
        return rv.replace(",", " ").split()

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return self._each.convert(value, param, ctx)


class PathListType(click.Path):
    """A path, whose environment variable may hold several."""

    def split_envvar_value(self, rv: str) -> list[str]:
        return rv.replace(",", " ").split()


class PatternParamType(click.types.StringParamType):
    """Text of a fixed shape."""

    def __init__(self, name: str, pattern: str, advice: str) -> None:
        self.name, self._pattern, self._advice = name, pattern, advice

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if not re.fullmatch(self._pattern, value):
            self.fail(f"{value!r} is no {self.name}: {self._advice}.", param, ctx)
        return str(value)


DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)
NAMESPACE = PatternParamType(
    "namespace", r"(?=.{1,63}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?", "use up to 63 of a-z, 0-9 and -"
)
NAME = PatternParamType("name", r"(?=.{1,253}$)[a-z0-9]([-a-z0-9.]*[a-z0-9])?", "use up to 253 of a-z, 0-9, - and .")
_LABEL_VALUE = r"(?=.{1,63}$)[A-Za-z0-9]([-A-Za-z0-9._]*[A-Za-z0-9])?"
_LABEL_ADVICE = "use up to 63 letters, digits, -, _ and ., as in the value of a label"
BUNDLE = PatternParamType("bundle", _LABEL_VALUE, _LABEL_ADVICE)
CLUSTER_ID = PatternParamType("ID", _LABEL_VALUE, _LABEL_ADVICE)
DURATION = PatternParamType("duration", r"([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+", "write it as 30s, 5m or 1h30m")


def parse_address(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[str, int] | None:
    """The host and port of HOST:PORT. An IPv6 host loses its brackets."""
    if not text:
        return None
    host, colon, port = text.rpartition(":")
    if not (colon and port.isascii() and port.isdecimal() and len(port) < 6 and int(port) < 65536):
        raise click.BadParameter("write it as HOST:PORT.")
    return host.strip("[]"), int(port)


def parse_helpers(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> tuple[tuple[str, str], ...]:
    pairs = tuple(text.partition("=")[::2] for text in given)
    if not all(host and program and "/" not in host for host, program in pairs):
        raise click.BadParameter("write it as HOST=PROGRAM, where HOST has no scheme and no path.")
    return pairs


def parse_sources(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> dict[str, Path]:
    copies = {}
    for text in given:
        url, _, directory = text.partition("=")
        if not url or not directory:
            raise click.BadParameter("write it as URL=DIR.")
        copies[url] = DIRECTORY.convert(str(Path(directory).expanduser()), param, ctx)
    return {url: Path(str(directory)) for url, directory in copies.items()}


def parse_renderers(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> RegisteredPrograms:
    programs = {}
    for text in given:
        name, equals, command = text.partition("=")
        if not equals:
            raise click.BadParameter("write it as NAME=COMMAND.")
        if NAME.convert(name, param, ctx) in BUILT_IN_RENDERERS or name in programs:
            raise click.BadParameter(f"there is a renderer {name} already. Choose another name.")
        try:
            programs[name] = parse_command(command)
        except ValueError as error:
            raise click.BadParameter(f"{name}: {error}.") from None
    return programs
