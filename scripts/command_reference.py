"""The end of docs/reference/commands.md: each command's usage and flags, as `--help` gives them."""

from collections.abc import Iterator

import click

from trimtab.cli.main import trimtab

MARK = "<!-- What follows is written by `make generate`. -->"

# Flags that many commands take are listed once. Each group names a command that has it, and how its flags begin.
_SHARED = {
    "cluster": ("diff", ("--kubeconfig", "--context", "-n,")),
    "destinations": ("diff", ("--allow-cluster", "--allow-kubeconfig-exec", "--control-cluster-id")),
    "rendering": ("diff", ("--charts-dir", "--sops-operator-keys", "--credential-helper", "--renderer")),
    "limits": ("diff", ("--max-",)),
    "sources": ("diff", ("--source", "--local-credentials")),
    "steering": ("suspend", ("--timeout", "--no-wait", "-y,", "--charts-dir")),
    "state": ("diff", ("--state-dir",)),
    "health": ("tree", ("--health-rules",)),
}


def with_reference(page: str) -> str:
    commands = list(_commands(trimtab, "trimtab"))
    rows = {name: list(_rows(command)) for name, command in commands}
    groups = {
        title: [row for row in rows[f"trimtab {name}"] if row.removeprefix("| `").startswith(flags)]
        for title, (name, flags) in _SHARED.items()
    }
    blocks = [page.partition(MARK)[0] + MARK]
    for title, shared in groups.items():
        blocks += [f"### Shared flags: {title}", _table(shared)]
    for name, command in commands:
        blocks += _section(name, command, rows[name], groups)
    return "\n\n".join(blocks) + "\n"


def _commands(group: click.Group, path: str) -> Iterator[tuple[str, click.Command]]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from _commands(command, f"{path} {name}")
        elif command:
            yield f"{path} {name}", command


def _section(name: str, command: click.Command, rows: list[str], groups: dict[str, list[str]]) -> Iterator[str]:
    usage = " ".join(command.collect_usage_pieces(click.Context(command))[1:])
    yield f"### `{name} {usage}".rstrip() + "`"
    yield " ".join((command.help or "").split("\n\n")[0].split())
    shared = [title for title, group in groups.items() if set(group) <= set(rows)]
    if own := [row for row in rows if not any(row in groups[title] for title in shared)]:
        yield _table(own)
    if shared:
        yield "Shared flags: " + ", ".join(f"[{title}](#shared-flags-{title})" for title in shared) + "."


def _rows(command: click.Command) -> Iterator[str]:
    for parameter in command.params:
        if isinstance(parameter, click.Option) and (record := parameter.get_help_record(click.Context(command))):
            flag, text = (" ".join(part.split()).replace("|", "\\|") for part in record)
            yield f"| `{flag}` | {text.removesuffix(' [x>=1]')} |"


def _table(rows: list[str]) -> str:
    return "\n".join(["| Flag | Meaning |", "| --- | --- |", *rows])
