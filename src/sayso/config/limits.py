"""The bounds that a config may move: on size, rate and cost, and on how long text is kept."""

from pydantic import Field

from sayso.config.section import Section


class Limits(Section):
    mail_megabytes: float = Field(default=25, gt=0, le=200)
    """A larger incoming mail stops as `too_large`."""
    drafts_per_minute: int = Field(default=600, ge=1)
    """How many drafts each API caller may propose."""
    model_mails_per_day: int = Field(default=500, ge=1)
    """How many mails all desks together give to the LLM."""
    turn_tool_calls: int = Field(default=20, ge=1, le=200)
    """The most tool calls in one turn of an assistant."""
    turn_tokens: int = Field(default=200_000, ge=1)
    """The most tokens in one turn."""
    turn_seconds: float = Field(default=120, gt=0, le=3600)
    """The longest that one turn may take."""
    turns_per_minute: int = Field(default=30, ge=1)
    """How many questions one person may ask."""

    @property
    def mail_bytes(self) -> int:
        return int(self.mail_megabytes * 1024 * 1024)


class RetentionSettings(Section):
    erase_after_days: float | None = Field(default=None, ge=1, le=36_500)
    """When the text of finished mail and drafts is erased. By default never."""
