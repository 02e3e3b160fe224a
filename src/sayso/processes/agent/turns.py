"""Runs the model for one turn. Each tool call goes to the server, which alone can act on it."""

import asyncio
from typing import Any

import httpx2
from pydantic import ValidationError
from pydantic_ai import Agent, AgentRunError, Tool, UsageLimitExceeded, UsageLimits
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart, UserPromptPart
from pydantic_ai.settings import ModelSettings as RequestSettings

from sayso.assistant.protocol import MAX_ANSWER, ToolAnswer, ToolOffer, TurnJob, TurnResult
from sayso.config.schema import ModelSettings
from sayso.log import describe
from sayso.processes.agent.link import ServerLink, ServerUnavailable
from sayso.processes.agent.llm import as_our_error, open_model
from sayso.text import storable

_SUBMIT_SECONDS = 0.5  # Kept back, so that the result arrives before the server's deadline.
_ERRORS = {
    "timeout": "timed out",
    "unreachable": "could not reach Sayso's server",
    "server_error": "ended in a server error",
    "unreadable_reply": "got a reply that cannot be read",
}


def run_turn(job: TurnJob, settings: ModelSettings, link: ServerLink) -> TurnResult:
    """Return the model's answer. It never raises: the result tells the person of a failure."""
    result = TurnResult(lease_id=job.lease_id)
    try:
        result.text = asyncio.run(_converse(job, settings, link, result.errors))[:MAX_ANSWER]
    except TimeoutError:
        result.failure = "The turn ran out of time before the model had answered."
    except UsageLimitExceeded:
        limits = f"{job.max_tool_calls} tool calls or {job.max_tokens:,} tokens"
        result.failure = f"The turn reached its limit of {limits}. Ask something narrower."
    except AgentRunError as error:
        result.failure = str(as_our_error(error))
    except Exception as error:
        result.failure = describe(error)
    return result


async def _converse(
    job: TurnJob, settings: ModelSettings, link: ServerLink, errors: list[str]
) -> str:
    agent = Agent(
        open_model(settings),
        instructions=job.instructions,
        tools=[_tool(offer, job, link, errors) for offer in job.tools],
        model_settings=RequestSettings(timeout=settings.timeout_seconds),
    )
    history: list[ModelMessage] = []
    for question, answer in job.history:
        history += [ModelRequest([UserPromptPart(question)]), ModelResponse([TextPart(answer)])]
    limits = UsageLimits(
        request_limit=job.max_tool_calls + 2,
        tool_calls_limit=job.max_tool_calls,
        total_tokens_limit=job.max_tokens,
    )
    async with agent, asyncio.timeout(job.seconds - _SUBMIT_SECONDS):
        run = await agent.run(job.prompt, message_history=history, usage_limits=limits)
    if run.response.finish_reason == "length" or len(run.output) > MAX_ANSWER:
        errors.append("The model's words were cut off at its limit of length.")
    return storable(run.output)


def _tool(offer: ToolOffer, job: TurnJob, link: ServerLink, errors: list[str]) -> Tool[Any]:
    """Return a tool that forwards each call to the server, and adds its failures to `errors`."""

    def call(**arguments: Any) -> Any:
        body = {"lease_id": job.lease_id, "name": offer.name, "arguments": arguments}
        kind, may_have_happened = "server_error", not offer.only_reads
        try:
            response = link.request(
                "POST", f"/jobs/turns/{job.id}/tools", range(400, 600), json=body
            )
            if response.is_client_error:
                return dict(response.json()) | {"upstream_status": str(response.status_code)}
            if response.is_success:
                return ToolAnswer.model_validate_json(response.content).content
        except ServerUnavailable as error:
            kind, was_sent = _classify_failure(error.cause)
            may_have_happened &= was_sent
        except (ValidationError, ValueError, TypeError):
            kind = "unreadable_reply"
        effect = "It may have happened." if may_have_happened else "It changed nothing."
        errors.append(message := f"The call of {offer.name} {_ERRORS[kind]}. {effect}")
        return {"error": kind, "message": message, "may_have_happened": may_have_happened}

    return Tool.from_schema(call, offer.name, offer.description, offer.parameters, sequential=True)


def _classify_failure(cause: httpx2.TransportError | None) -> tuple[str, bool]:
    """Return the kind of failure, and whether the request may have arrived."""
    if cause is None or isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
        return "unreachable", False
    return "timeout" if isinstance(cause, httpx2.TimeoutException) else "unreadable_reply", True
