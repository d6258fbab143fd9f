"""Finds the Secrets in which Argo CD keeps clusters and the logins of repositories."""

import base64
from collections.abc import Iterable

from trimtab.importing.repository.document import RepositoryDocument, name_of, type_of
from trimtab.model.derived.git_refs import normalise_url
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get

SECRET_TYPE = "argocd.argoproj.io/secret-type"


class ArgoSecrets:
    """Those of Argo CD's Secrets that are in the repository."""

    def __init__(self, documents: Iterable[RepositoryDocument]) -> None:
        self._secrets = [each.value for each in documents if type_of(each.value) == ("", "Secret")]

    def cluster(self, key: str, value: str) -> str:
        """The name of the Secret of the cluster with this `server` or `name`, or the empty string."""
        return next((name_of(each) for each in self._of_type("cluster") if _entry(each, key) == value), "")

    def are_named_as_their_clusters(self) -> bool:
        """Whether the repository has the Secrets of clusters, and each has its cluster's name."""
        clusters = self._of_type("cluster")
        return bool(clusters) and all(_entry(each, "name") == name_of(each) for each in clusters)

    def login(self, url: str) -> Obj | None:
        """The Secret for this repository, or else for the longest prefix of its URL."""
        exact = [each for each in self._of_type("repository") if _bare(_entry(each, "url")) == _bare(url)]
        by_prefix = [each for each in self._of_type("repo-creds") if url.startswith(_entry(each, "url") or " ")]
        by_prefix.sort(key=lambda each: -len(_entry(each, "url")))
        usable = (each for each in [*exact, *by_prefix] if any(_entry(each, key) for key in _LOGIN_KEYS))
        return next(usable, None)

    def _of_type(self, type_: str) -> list[Obj]:
        return [each for each in self._secrets if nested_get(each, "metadata", "labels", SECRET_TYPE) == type_]


_LOGIN_KEYS = ("password", "sshPrivateKey", "githubAppPrivateKey", "bearerToken")


def has_password(secret: Obj) -> bool:
    """Whether the login is of the one kind whose keys are Trimtab's too."""
    return bool(_entry(secret, "password"))


def _bare(url: str) -> str:
    return normalise_url(url.removeprefix("oci://"))


def _entry(secret: Obj, key: str) -> str:
    try:
        return str(
            nested_get(secret, "stringData", key)
            or base64.b64decode(str(nested_get(secret, "data", key) or "")).decode()
        )
    except ValueError:
        return ""
