"""The shape of `flow.toml`. Its JSON Schema is published, so the descriptions are for editors."""

from __future__ import annotations

from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
)

MAX_STEPS = 1_000
MAX_TRIES = 100


def _as_feel(value: object) -> object:
    """A bare number or truth value means the same in FEEL."""
    if isinstance(value, Decimal):
        return f"{value:f}"
    return str(value).lower() if isinstance(value, int) else value


def _not_blank(name: str) -> str:
    if not name.strip():
        raise ValueError("a name cannot be empty")
    return name


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _as_word(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _flattened(value: object) -> object:
    """TOML reads an unquoted `a.b.c` as nested tables."""
    if not isinstance(value, dict):
        return value
    flat: dict[str, object] = {}
    for key, inner in value.items():
        nested = _flattened(inner)
        pairs = {key: inner}
        if isinstance(nested, dict):
            pairs = {f"{key}.{rest}": leaf for rest, leaf in nested.items()}
        if twice := flat.keys() & pairs.keys():
            raise ValueError(f"`{min(twice)}` is written twice")
        flat |= pairs
    return flat


def _as_duration(value: object) -> timedelta:
    text = value.strip().upper() if isinstance(value, str) else ""
    try:
        return _DURATION.validate_python(text if text.startswith("P") else None)
    except ValidationError:
        message = f'`{value}` is not an ISO 8601 duration, such as "PT30S", "PT2H" or "P3D"'
        raise ValueError(message) from None


_DURATION = TypeAdapter(timedelta)
Feel = Annotated[str, BeforeValidator(_as_feel, json_schema_input_type=str | float | bool)]
Name = Annotated[str, AfterValidator(_not_blank)]
Duration = Annotated[timedelta, BeforeValidator(_as_duration)]
Count = Annotated[int, Field(ge=0, le=MAX_TRIES)]
Kind = Literal["pure", "system", "llm", "human"]
Card = Literal["ask", "decide", "execute"]
Then = Literal["blocked", "fallback", "continue"]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class FailureTable(_Table):
    retries: Count = 0
    """How often the step is tried again after it fails."""
    interval: Duration = timedelta(0)
    """How long to wait before each retry, in ISO 8601."""
    fallback: Name | None = None
    """The human step that takes over after the last retry. Without one the task is blocked."""


class ListenerTable(_Table):
    event: Name | None = None
    """The event that completes the step."""
    deadline: Duration
    """How long to wait, in ISO 8601."""
    reminders: Count = 0
    """How often the deadline only brings a reminder, and starts again."""
    then: Annotated[Then, BeforeValidator(_as_word)] = "blocked"
    """What happens at the last deadline."""


class StepTable(_Table):
    name: Name
    kind: Annotated[Kind, BeforeValidator(_as_word)]
    """A tool without effects, a tool that reaches a system, one LLM call, or a card to a person."""
    description: str = ""
    tool: Name | None = None
    """The tool that a pure or system step calls. By default, the step's name."""
    decision: Name | None = None
    """The DMN decision that a pure step evaluates, in place of a tool."""
    input: dict[str, Feel] = {}
    """FEEL over the task view, for each argument."""
    output: Annotated[
        dict[str, Feel], BeforeValidator(_flattened, json_schema_input_type=dict[str, Any])
    ] = {}
    """FEEL over the task view, `args` and `output`, for each `domain.object.field` to write."""
    require: Annotated[
        list[Feel], BeforeValidator(_as_list, json_schema_input_type=list[Feel] | Feel)
    ] = []
    """Preconditions, which may read `args`. All must hold."""
    skip_if: Feel | None = None
    """The step is skipped if this holds when its turn comes."""
    run_if: Feel | None = None
    """The step is skipped unless this holds when its turn comes."""
    parallel: Name | None = None
    """Neighbouring steps with the same label run in any order, and all finish before the next."""
    done_when: Feel | None = None
    """What must hold, once the step's output is written, for it to be done."""
    listener: ListenerTable | None = None
    """What the step waits for, and how long."""
    on_failure: FailureTable = FailureTable()
    template: str | None = None
    """The prompt of an llm step, or a card's text. `{{name}}` stands for an argument."""
    output_schema: dict[str, Any] | None = None
    """The JSON Schema of an llm step's output, or of a person's answer."""
    card: Annotated[Card, BeforeValidator(_as_word)] | None = None
    """The card that a human step sends. By default, ask."""
    role: Name | None = None
    """Who gets the card. By default, the task's owner."""


class FlowFile(_Table):
    """A flow: steps in the order in which they run."""

    model_config = ConfigDict(title="Replay Lab flow")

    name: Name = "flow"
    description: str = ""
    rework_from: Name | None = None
    """The step to go back to after a rejection. By default, every step is redone."""
    ports: dict[str, Feel] = {}
    """FEEL over the task view, for each port of the contract. A null is not emitted."""
    steps: list[StepTable] = Field(min_length=1, max_length=MAX_STEPS)


def json_schema() -> dict[str, Any]:
    return FlowFile.model_json_schema()
