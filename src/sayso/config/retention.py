"""How long message text is kept."""

from pydantic import Field

from sayso.config.section import Section


class RetentionSettings(Section):
    erase_after_days: float | None = Field(default=None, ge=1, le=36_500)
    """When the text of finished mail and drafts is erased. By default never."""
