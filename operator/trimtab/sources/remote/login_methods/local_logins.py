"""Finds the user's own Git, SSH, Docker and Helm logins, for `--local-credentials`."""

import base64
import netrc
import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from trimtab.model.encoding.yaml_reader import load_documents
from trimtab.model.errors import Failure
from trimtab.model.identity import Obj
from trimtab.sources.errors import invalid_content
from trimtab.sources.remote.address import Address
from trimtab.sources.remote.credentials import Credentials, HttpLogin, canonical_registry, registry_logins
from trimtab.sources.remote.login_methods.credential_helper import ask_helper, run_helper

_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS": "", "GCM_INTERACTIVE": "never"}
_DOCKER_HUB = "https://index.docker.io/v1/"


async def git_login(address: Address) -> HttpLogin | None:
    """The login from Git's `http.extraHeader`, its credential helpers or `~/.netrc`."""
    header = await _git_setting("--get-urlmatch", "http.extraHeader", address.url)
    match header.split():
        case [name, scheme, value] if name.lower() == "authorization:":
            with suppress(ValueError):
                if scheme.lower() == "basic":
                    return HttpLogin(*base64.b64decode(value).decode().split(":", 1))
                return HttpLogin(token=value)
    output = await run_helper(["git", "credential", "fill"], f"url={address.url}\n\n", _NO_PROMPTS)
    fields = dict(line.partition("=")[::2] for line in output.stdout.decode(errors="replace").splitlines())
    if not output.code and fields.get("password"):
        return HttpLogin(fields.get("username", ""), fields["password"])
    with suppress(OSError, netrc.NetrcParseError):
        if entry := netrc.netrc().hosts.get(address.host):
            return HttpLogin(entry[0], entry[2] or "")
    return None


async def ssh_command() -> str:
    """The command for `core.sshCommand` that uses the user's own configuration, keys, agent and known hosts."""
    own = os.environ.get("GIT_SSH_COMMAND") or await _git_setting("--get", "core.sshCommand") or "ssh"
    kept = [f"{name}={os.environ[name]}" for name in ("HOME", "SSH_AUTH_SOCK") if name in os.environ]
    return (f"export {shlex.join(kept)}; " if kept else "") + f"{own} -oBatchMode=yes"


async def registry_login(address: Address) -> HttpLogin | None:
    """The login from `helm registry login` or `docker login`."""
    docker = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker") / "config.json"
    for file in (_helm_file("HELM_REGISTRY_CONFIG", "registry/config.json"), docker):
        try:
            if login := await _login_in_docker_config(_read_mapping(file), address):
                return login
        except (ValueError, TypeError, AttributeError):
            raise invalid_content(file, "is no Docker configuration") from None
    return None


async def helm_repository_login(address: Address) -> HttpLogin | None:
    """The login from `helm repo add`."""
    entries = _read_mapping(_helm_file("HELM_REPOSITORY_CONFIG", "repositories.yaml")).get("repositories")
    for entry in entries if isinstance(entries, list) else ():
        with suppress(Failure, KeyError, TypeError):
            if entry["password"] and Address.from_spec(entry["url"], "http", "https").child("").url == address.url:
                return HttpLogin(str(entry["username"]), str(entry["password"]))
    return None


def registry_server(address: Address) -> str:
    """The name by which Docker's configuration and helpers know a registry."""
    return _DOCKER_HUB if canonical_registry(address.authority) == "docker.io" else address.authority


async def _login_in_docker_config(config: Obj, address: Address) -> HttpLogin | None:
    server = registry_server(address)
    helper = (config.get("credHelpers") or {}).get(server) or config.get("credsStore")
    if helper and (login := await ask_helper(f"docker-credential-{helper}", server)):
        return login
    return Credentials(registries=tuple(registry_logins(config.get("auths") or {}))).login(address) or None


async def _git_setting(*query: str) -> str:
    return (await run_helper(["git", "config", *query])).stdout.decode(errors="replace").strip()


def _helm_file(variable: str, name: str) -> Path:
    default = Path.home() / ("Library/Preferences" if sys.platform == "darwin" else ".config")
    home = os.environ.get("HELM_CONFIG_HOME") or Path(os.environ.get("XDG_CONFIG_HOME") or default) / "helm"
    return Path(os.environ.get(variable) or Path(home) / name)


def _read_mapping(file: Path) -> Obj:
    try:
        documents = load_documents(file.read_bytes(), str(file))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise invalid_content(file, f"cannot be read: {error.strerror}") from None
    return documents[0] if documents and isinstance(documents[0], dict) else {}
