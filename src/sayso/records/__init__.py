"""The business's own records.

A kind of source is one module or folder, with `Settings` and `Source`:

    read whole      file/, google_sheet.py                                   on tables/
    asked per id    sql/, http.py, shopify/, woocommerce/, hubspot.py        on remote/, web.py

All of them make their records of rows, with rows/. For `sayso init`, column_guessing.py and
detail_guessing.py find the columns of a table.
"""

from typing import TYPE_CHECKING, Protocol, runtime_checkable

if TYPE_CHECKING:  # The process that unpacks a workbook starts here, and needs none of this.
    from sayso.config import Config
    from sayso.desk.record import RecordSource
    from sayso.store import Database


@runtime_checkable
class SalesOnRequest(Protocol):
    """A source for which a record's `sale` costs a query of its own. Only actions need that."""

    def read_sales(self) -> None:
        """Give each record that is looked up from now on its `sale`."""


def open_sources(config: "Config", database: "Database | None" = None) -> "dict[str, RecordSource]":
    """Open every configured source. Nothing is read until a source is first asked.

    Without a `database`, one is opened only when a source needs its OAuth tokens.
    """
    from sayso import plugins
    from sayso.records.sign_in import LazyTokenStore, SignInSettings

    sources = {}
    for name, settings in config.records.items():
        kind = plugins.load(plugins.RECORDS, settings.kind)
        if isinstance(settings, SignInSettings) and settings.app():
            sources[name] = kind.Source(settings, LazyTokenStore(config, name, database))
        else:
            sources[name] = kind.Source(settings)
        if isinstance(sources[name], SalesOnRequest) and config.is_acted_on(name):
            sources[name].read_sales()
    return sources
