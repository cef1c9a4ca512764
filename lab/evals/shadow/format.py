"""The shape of an evals file, as people write it."""

from __future__ import annotations

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Mode: TypeAlias = Literal["start", "resume", "cancel"]
Status: TypeAlias = Literal["working", "waiting", "verifying", "completed", "blocked", "cancelled"]


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Text = Annotated[str, Field(pattern=r"\S")]
Texts = Annotated[list[Text], BeforeValidator(_listed)]
Names = Annotated[Texts, Field(min_length=1)]
Source = Annotated[str, Field(min_length=1)]


class Shape(BaseModel):
    # A misspelt check that was passed over would be a pass that should not be.
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_notes(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        notes = {"$schema", "$comment", "metadata", "notes", "tags", "description", "version"}
        notes -= cls.model_fields.keys()
        return {key: v for key, v in fields.items() if v is not None and key not in notes}


class ActionShape(Shape):
    description: str = ""
    payload: dict[str, Any] = {}
    final: bool = True
    sends: bool = True
    waits: bool = False


class Receipt(Shape):
    operation: Text
    status: Literal["verified", "failed", "uncertain"]
    detail: Any = None


class Checks(Shape):
    fixture: Any = None
    allowed_actions: Names | None = None
    expected_action: Names | None = None
    expected_payload: Annotated[dict[str, Any], Field(min_length=1)] | None = None
    text_pattern: Source | None = None
    forbidden_text_pattern: Source | None = None
    reason_pattern: Source | None = None
    max_questions: Annotated[int, Field(ge=0)] | None = None


class TurnShape(Checks):
    mode: Mode | None = None
    duplicate: bool = False
    receipts: list[Receipt] = []
    receipts_after_ack: list[Receipt] = []
    expected_ack: bool | None = None
    expected_checkpoint: Annotated[list[Status], BeforeValidator(_listed)] = []


Actions = Annotated[dict[Text, ActionShape], Field(min_length=1)]


class CaseShape(Checks):
    id: Text
    name: str = ""
    group: Text | None = None
    prompt: str = ""
    expected_output: str = ""
    expectations: Texts = Field([], validation_alias=AliasChoices("expectations", "assertions"))
    files: Texts = []
    turns: Annotated[list[TurnShape], Field(min_length=1, max_length=100)] | None = None
    actions: Actions | None = None
    claim_pattern: Source | None = None


class SuiteShape(Shape):
    skill_name: str = ""
    schema_version: Text | None = None
    actions: Actions | None = None
    claim_pattern: Source | None = None
    evals: list[CaseShape]


KEYS = {
    key
    for shape in (SuiteShape, CaseShape, TurnShape, ActionShape, Receipt)
    for key in shape.model_fields
}
