"""What the server and the agent process send each other for one turn."""

from typing import Any

from pydantic import BaseModel, Field

MAX_ANSWER = 50_000


class ToolOffer(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]
    only_reads: bool


class TurnJob(BaseModel):
    id: str
    lease_id: str
    instructions: str
    history: list[tuple[str, str]]  # Earlier questions with their answers.
    prompt: str
    tools: list[ToolOffer]
    seconds: float
    max_tool_calls: int
    max_tokens: int


class ToolCall(BaseModel):
    lease_id: str
    name: str = Field(max_length=100)
    arguments: dict[str, Any]


class ToolAnswer(BaseModel):
    content: Any


class TurnResult(BaseModel):
    lease_id: str
    text: str = Field(default="", max_length=MAX_ANSWER)
    failure: str | None = Field(default=None, max_length=1000)
    errors: list[str] = Field(default=[], max_length=200)  # Of calls that got no usable answer.
