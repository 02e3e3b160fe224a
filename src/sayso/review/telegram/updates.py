"""The few fields of an update that Sayso reads."""

from pydantic import BaseModel, Field


class Identified(BaseModel):
    id: int


class Earlier(BaseModel):
    message_id: int


class ChatMessage(BaseModel, extra="allow"):
    message_id: int
    chat: Identified
    sender: Identified | None = Field(default=None, alias="from")
    text: str = ""  # A rich message, a file or a voice note has none.
    reply_to_message: Earlier | None = None


class CallbackQuery(BaseModel):
    id: str
    sender: Identified = Field(alias="from")
    message: ChatMessage | None = None
    data: str = ""


class Update(BaseModel):
    message: ChatMessage | None = None
    callback_query: CallbackQuery | None = None
