"""Offers an LLM for the desk, with what is known of its worth."""

from functools import partial
from typing import Any

from sayso.agent.models import has_llm_extra
from sayso.cli.checkup import check_llm
from sayso.cli.wizard import checks
from sayso.cli.wizard.dialogue import Dialogue, Question
from sayso.cli.wizard.plan import DESK, Plan
from sayso.cli.wizard.secrets import MODEL_KEY
from sayso.errors import ConfigError, SaysoError, how_to_install
from sayso.roles import Role

# From docs/backtest.md. A test keeps the two alike.
DRAFTED, ANSWERABLE, OTHERS = 30, 37, 53

_FACTS = (
    f"A model on this machine sorts your mail. Of {ANSWERABLE + OTHERS} hard, model-labelled test "
    f"mails it drafted {DRAFTED} of the {ANSWERABLE} that it should, and none of the other "
    f"{OTHERS}. So an LLM could add {ANSWERABLE - DRAFTED} drafts there at most. No hosted LLM has "
    "been measured, so no gain is known, and it would send each mail's subject and text to its "
    "provider. With one, `sayso backtest` and `sayso backtest --local` compare the two on your "
    "own mail."
)
_NO_EXTRA = f"An LLM needs Sayso's `llm` extra, which is not installed. {how_to_install('llm')}"
_OWN_SERVER = "openai-compatible"
_PROVIDERS = ("anthropic", "openai", "gemini", _OWN_SERVER)
_PROVIDER = Question("--llm", f"Use an LLM? (no, {', '.join(_PROVIDERS)})", _FACTS, "no")


def offer_llm(dialogue: Dialogue, plan: Plan) -> None:
    if not has_llm_extra():
        if dialogue.flags.pop("--llm", None) is None and dialogue.has_person:
            dialogue.say(f"\n{_FACTS} {_NO_EXTRA} Then see docs/llm.md.")
        return
    while (provider := dialogue.choose(_PROVIDER, "no", *_PROVIDERS)) != "no":
        model = _model(dialogue, plan, provider)
        try:
            settings = plan.trial(Role.AGENT, model=model).model
            assert settings is not None
            checks.require(dialogue, partial(check_llm, settings))
        except (ValueError, SaysoError) as error:
            dialogue.object_to("--llm", error)
        else:
            desk = plan.sections["desks"][DESK] | {"classifier": "model"}
            plan.adopt(model=model, desks={DESK: desk})
            return


def require_extra_if_asked_for(dialogue: Dialogue) -> None:
    if dialogue.flags.get("--llm", "no") != "no" and not has_llm_extra():
        raise ConfigError(f"--llm: {_NO_EXTRA}")


def _model(dialogue: Dialogue, plan: Plan, provider: str) -> dict[str, Any]:
    question = Question("--model", f"The model's name at {provider}", is_kept=True)
    model = {"provider": provider, "name": dialogue.ask(question, _filled)}

    def address(url: str) -> str:
        plan.trial(model=model | {"base_url": url})
        return url

    if provider == _OWN_SERVER or "--model-url" in dialogue.flags:
        prompt = "Its address, such as http://127.0.0.1:8080/v1"
        model["base_url"] = dialogue.ask(Question("--model-url", prompt, is_kept=True), address)
    # The prompt names who gets the key, so that a kept one is never offered to another.
    prompt = f"The API key for {model.get('base_url', provider)} (hidden)"
    default = "" if provider == _OWN_SERVER else None
    question = Question(MODEL_KEY.flag, prompt, default=default, is_secret=True, is_kept=True)
    key = dialogue.ask(question, _filled if default is None else str.strip)
    return model | {"api_key": plan.variable(MODEL_KEY.variable, key) if key else None}


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("this needs an answer")
    return text.strip()
