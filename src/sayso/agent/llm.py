"""Opens the configured LLM. Only this package ever does, and only with the `llm` extra."""

from typing import Any

import pydantic_ai
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import Provider, infer_provider_class

from sayso.config.schema import ModelSettings
from sayso.errors import ConfigError, ModelAway, SaysoError

pydantic_ai.BANNER_ENABLED = False

_PROVIDERS = {"openai-compatible": "openai-chat", "gemini": "google"}
_KEY = "Check `model.api_key`."
_BALANCE = "Check the account's credit balance, billing and spending limit."
_FIX_BY_KIND = {
    pydantic_ai.ModelAuthenticationError: _KEY,
    pydantic_ai.ModelQuotaExceededError: _BALANCE,
    pydantic_ai.ModelNotFoundError: "Check `model.name` and `base_url`.",
}
# What pydantic-ai has no kind for, or does not know when it comes through `openai-compatible`.
_FIX_BY_WORDS = {
    ("API key not valid", "API key expired", "Please pass a valid API key"): _KEY,
    ("Your credit balance is too low", "You have reached your specified"): _BALANCE,
    ("User location is not supported",): "The provider does not serve this machine's country.",
}
_BAD_REQUEST = (400, 413, 422)


def open_model(settings: ModelSettings) -> Model:
    key = settings.api_key.get_secret_value() if settings.api_key else None
    if settings.provider == "openai-compatible":
        key = key or "none"  # Or OPENAI_API_KEY would go to a server that is not OpenAI's.
    given = {"api_key": key, "base_url": settings.base_url}

    def provider(name: str) -> Provider[Any]:
        return infer_provider_class(name)(**{k: v for k, v in given.items() if v is not None})

    name = f"{_PROVIDERS.get(settings.provider, settings.provider)}:{settings.name}"
    try:
        return infer_model(name, provider)
    except ImportError:
        problem = f"pydantic-ai's package for '{settings.provider}' is not installed."
    except pydantic_ai.UserError:
        problem = f"'{settings.provider}' needs an `api_key`, or does not know this `name`."
    except (ValueError, TypeError):
        problem = (
            f"pydantic-ai has no provider '{settings.provider}' that takes these keys. "
            "Try anthropic, openai, gemini or openai-compatible."
        )
    raise ConfigError(f"model: {problem}")


def as_our_error(error: pydantic_ai.AgentRunError) -> SaysoError:
    """The provider's own words are left out, since they may quote the mail or the key."""
    status = getattr(error, "status_code", None)
    if fix := _fix_for_every_mail(error):
        return ModelAway(f"The model answers with status {status}. {fix}")
    if status in _BAD_REQUEST:
        return SaysoError(f"The model refused the request with status {status}.")
    if isinstance(error, pydantic_ai.UnexpectedModelBehavior):
        return SaysoError("The model's answer was malformed.")
    return ModelAway(f"The model is out of reach{f' (status {status})' if status else ''}.")


def _fix_for_every_mail(error: pydantic_ai.AgentRunError) -> str | None:
    """Gemini answers a bad key with 400, and Anthropic an empty balance: no fault of one mail."""
    if not isinstance(error, pydantic_ai.ModelHTTPError):
        return None
    for kind, fix in _FIX_BY_KIND.items():
        if isinstance(error, kind):
            return fix
    # Only the start of a message counts, since the rest may quote the mail.
    body = error.body[0] if isinstance(error.body, list) and error.body else error.body
    details = body.get("error", body) if isinstance(body, dict) else body
    message = str(details.get("message") if isinstance(details, dict) else details)
    return next((fix for start, fix in _FIX_BY_WORDS.items() if message.startswith(start)), None)
