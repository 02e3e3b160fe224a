"""What the server's and the courier's PostgreSQL roles may do.

Neither owns a table, so neither can switch a guard off.
"""

from collections.abc import Iterator

from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from sayso.errors import ConfigError
from sayso.log import describe
from sayso.store.database import Database
from sayso.store.tables import metadata

_ALL = "SELECT, INSERT, UPDATE, DELETE"
_SERVER_PRIVILEGES = {  # Of every other table, all.
    "alembic_version": "SELECT",
    "approvals": "SELECT, INSERT, UPDATE",
    "audit": "SELECT, INSERT",
    "audit_head": "SELECT, UPDATE",
}
_SEND_COLUMNS = (
    "status, reason, note, changed_at, due_at, attempt_id, attempts, attempted_at, lease_until, "
    "sent_at, provider_message_id, result"
)
_COURIER_PRIVILEGES = {  # Of every other table, nothing.
    "alembic_version": "SELECT",
    "approvals": f"SELECT, UPDATE ({_SEND_COLUMNS})",
    "audit": "INSERT, SELECT (seq, hash, subject_id)",
    "audit_head": "SELECT, UPDATE",
    "bodies": "INSERT",
    "messages": "SELECT, INSERT, DELETE",
    **dict.fromkeys(("cursors", "failed_fetches", "filings", "grants", "tool_lists"), _ALL),
    **dict.fromkeys(("alerts", "conversations", "health"), "SELECT, INSERT, UPDATE"),
    **dict.fromkeys(("acquaintances", "conversation_lines", "pauses"), "SELECT, INSERT"),
    **dict.fromkeys(("files", "record_counts", "restores", "settings"), "SELECT"),
    "inbound": "SELECT, UPDATE",
}
_BYPASSES_GRANTS = text(
    "SELECT rolsuper OR rolbypassrls OR pg_has_role(oid, "
    "(SELECT relowner FROM pg_class WHERE oid = 'approvals'::regclass), 'MEMBER') "
    "FROM pg_roles WHERE rolname = :name"
)


def grant_roles(database: Database, *, server: str, courier: str) -> None:
    """Give two existing roles exactly the privileges that the server and the courier need."""
    if database.is_sqlite:
        raise ConfigError("SQLite has no roles. Set `database` to PostgreSQL first.")
    if server == courier:
        raise ConfigError("The server and the courier each need a role of their own.")
    try:
        with database.write() as transaction:
            connection = transaction.connection
            for name in (server, courier):
                _require_plain_role(connection, name)
            quote = connection.dialect.identifier_preparer.quote_identifier
            schema = connection.exec_driver_sql("SELECT current_schema()").scalar_one()
            for statement in _statements(*map(quote, (schema, server, courier))):
                connection.exec_driver_sql(statement)
    except DBAPIError as error:
        fix = "Set SAYSO_OWNER_URL to the login that owns the tables."
        raise ConfigError(f"Nothing was granted. {describe(error)} {fix}") from None


def _require_plain_role(connection: Connection, name: str) -> None:
    bypasses_grants = connection.scalar(_BYPASSES_GRANTS, {"name": name})
    if bypasses_grants is None:
        raise ConfigError(f"There is no role '{name}'. Make it with CREATE ROLE ... LOGIN.")
    if bypasses_grants:
        raise ConfigError(f"No grant binds '{name}', an owner or a superuser. Use a new role.")


def _statements(schema: str, server: str, courier: str) -> Iterator[str]:
    yield "ALTER TABLE approvals ENABLE ROW LEVEL SECURITY"
    yield f"GRANT USAGE ON SCHEMA {schema} TO {server}, {courier}"
    yield f"GRANT USAGE ON ALL SEQUENCES IN SCHEMA {schema} TO {server}, {courier}"
    for table in ("alembic_version", *(table.name for table in metadata.sorted_tables)):
        yield f"REVOKE ALL ON {table} FROM {server}, {courier}"
        yield f"GRANT {_SERVER_PRIVILEGES.get(table, _ALL)} ON {table} TO {server}"
        if table in _COURIER_PRIVILEGES:
            yield f"GRANT {_COURIER_PRIVILEGES[table]} ON {table} TO {courier}"
    policies = {
        "anyone_reads": "FOR SELECT USING (true)",
        "server_writes": f"TO {server} USING (true)",
        "courier_leaves_pending_alone": f"FOR UPDATE TO {courier} USING (status <> 'pending')",
    }
    for name, policy in policies.items():
        yield f"DROP POLICY IF EXISTS {name} ON approvals"
        yield f"CREATE POLICY {name} ON approvals {policy}"
