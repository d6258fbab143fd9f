"""The `trimtab` program. A command's module is imported only when it runs, so that the others start quickly."""

import difflib
import importlib
import sys
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from trimtab.model.errors import Failure, Failures

# Each is `command` in the module of the same name in `commands`.
_SECTIONS = {
    "Work with files": {
        "build": "Print the objects that your files render to, without a cluster.",
        "diff": "Show what would be created, changed and deleted.",
        "apply": "Deploy your files without an operator.",
        "health": "Check whether the objects in some files are healthy.",
        "import": "Convert what Flux, Argo CD or Helm deploys into Instances.",
    },
    "See what is happening": {
        "list": "List Instances, and say why any of them is not Ready.",
        "status": "Show the state of one Instance, or of all that need attention.",
        "tree": "Show each object of an Instance with its health.",
        "events": "Show the Events of an Instance, its objects and their Pods.",
        "logs": "Show the logs of all the Pods of an Instance.",
        "history": "List the revisions of an Instance.",
        "ui": "Serve a web page that shows all Instances.",
    },
    "Control an Instance": {
        "reconcile": "Check an Instance's source and objects now.",
        "suspend": "Stop Trimtab from changing an Instance's objects.",
        "resume": "Let a suspended Instance be reconciled again.",
        "approve": "Review and approve the changes that are waiting.",
        "rollback": "Go back to an earlier revision.",
        "delete": "Delete an Instance and its objects.",
    },
    "Install and set up": {
        "run": "Run the operator.",
        "bootstrap": "Make a cluster follow a Git repository.",
        "sandbox": "Start or stop a local control plane.",
        "crds": "Print the CustomResourceDefinitions.",
        "schema": "Print a JSON Schema for editors.",
        "kinds": "List the kinds that plug-ins manage outside Kubernetes.",
        "completion": "Print a script for shell completion.",
        "version": "Print the versions of Trimtab and of the cluster.",
    },
}
COMMANDS = {name: text for commands in _SECTIONS.values() for name, text in commands.items()}

_ERROR = 2
_INTERRUPTED = 130


class _LazyCommandGroup(click.Group):
    """Imports a command's module when it runs, and shows a Failure as one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"trimtab.cli.commands.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # click suggests only among the commands that are already imported.
        similar = [] if args[0] in COMMANDS or ctx.resilient_parsing else difflib.get_close_matches(args[0], COMMANDS)
        if similar:
            ctx.fail(f"No such command {args[0]!r}. Did you mean {similar[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in commands.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        commands = [CompletionItem(name, help=text) for name, text in COMMANDS.items() if name.startswith(incomplete)]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except Failure as failure:
            for fault in failure.each if isinstance(failure, Failures) else [failure]:
                click.echo(f"{fault.reason}: {fault}", err=True)
            ctx.exit(_ERROR)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)  # click would exit 1, which means "differs" or "not Ready".


@click.group(cls=_LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
def trimtab() -> None:
    """Deploy Helm charts and manifests to Kubernetes, and keep them as you declared them.

    An Instance is a custom resource that says what to deploy. Each version of its objects is stored as a revision. Run
    `trimtab COMMAND --help` to learn more about a command.
    """


def main() -> None:
    as_plugin = Path(sys.argv[0]).stem == "kubectl-trimtab"
    trimtab(prog_name="kubectl trimtab" if as_plugin else "trimtab", complete_var="_TRIMTAB_COMPLETE")
