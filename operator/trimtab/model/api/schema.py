"""The base of every type that users write or read, so that one definition gives validation, CRDs and docs."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from trimtab.model.errors import Failure, Failures, Reason
from trimtab.model.identity import Obj
from trimtab.model.runtime.clock import DURATION_PATTERN

Name = Annotated[str, Field(min_length=1, max_length=253, pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")]
NamespaceName = Annotated[str, Field(min_length=1, max_length=63, pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")]
ReferencedName = Annotated[str, Field(min_length=1, max_length=253, pattern=r"^[^/%]+$")]
Text = Annotated[str, Field(min_length=1)]
Duration = Annotated[str, Field(max_length=32, pattern=DURATION_PATTERN)]
FreeForm = dict[str, Any]


class Schema(BaseModel):
    """A model whose fields are written in camel case, and which refuses unknown ones."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, data: object, subject: object = "", within: str = "spec") -> Self:
        """Validate what a user wrote; every fault is named by its field."""
        try:
            return cls.model_validate(data, by_name=False)
        except ValidationError as error:
            raise validation_failure(error, subject, within) from None

    def dump(self) -> Obj:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


def validation_failure(error: ValidationError, subject: object, within: str) -> Failure:
    faults = []
    for fault in error.errors(include_input=False):
        cause = "unknown field" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        faults.append(Failure(Reason.INVALID_SPEC, f"{within}{_field_path(fault['loc'])}: {cause}", subject=subject))
    return Failures(faults)


def cel_validations(*pairs: tuple[str, str]) -> ConfigDict:
    """CEL rules, each with its message, for the API server to enforce."""
    return ConfigDict(
        json_schema_extra={"x-kubernetes-validations": [{"rule": rule, "message": text} for rule, text in pairs]}
    )


def cel_count_set(*fields: str) -> str:
    """CEL for how many of these fields are set."""
    return "[" + ", ".join(f"has(self.{field})" for field in fields) + "].filter(set, set).size()"


def _field_path(location: Sequence[int | str]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
