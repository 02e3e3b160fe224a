"""The owner's help pages, cut into the passages that a reply may quote."""

from sayso.desk.help_pages.pages import HelpPages
from sayso.desk.help_pages.passage import Edition, Passage

__all__ = ["Edition", "HelpPages", "Passage"]
