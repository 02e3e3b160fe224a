import sys
from pathlib import PureWindowsPath

import pytest
from pydantic import ValidationError
from sqlalchemy import make_url

from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.records import sql
from sayso.records.sql.databases import read_only_uri
from tests.support.emulators.json_api import SECRET, Order
from tests.support.record_sources import DATABASES, TABLE_KEYS, Mariadb, Postgresql, Sqlite
from tests.support.waiting import free_port

ADA = "ada@customer.example"
FEW = {"columns": {"id": "No", "status": "STATE", "contacts": "e-mail"}, "facts": {}}
SELECT = "SELECT no, state, e_mail FROM cases"


def on(*systems):
    return pytest.mark.parametrize("database", systems, indirect=True)


@pytest.fixture(params=DATABASES, ids=lambda each: each.__name__)
def database(request):
    database = request.param(request)
    database.execute("CREATE TABLE cases (no INTEGER, state VARCHAR(20), e_mail VARCHAR(99))")
    database.execute(f"INSERT INTO cases VALUES (42, 'open', '{ADA}'), (0, '100%', NULL)")
    return database


def by_query(database, query=f"{SELECT} WHERE no = :id", **keys):
    return database.open(**FEW | {"table": None, "query": query, "id_examples": "42"} | keys)


def test_what_cannot_be_a_number_is_no_record_in_a_column_of_numbers(database):
    source = database.open(**FEW, table="cases")
    assert [each.status for each in source.lookup("#42")] == ["open"]
    assert [source.lookup(each) for each in ("SO42", "42abc", "0042", "9" * 30)] == [[]] * 4


def test_queries_of_ones_own_may_hold_comments_colons_and_percent_signs(database):
    source = by_query(
        database,
        f"-- It's :mine;\n{SELECT} WHERE no = :id AND state NOT LIKE '%:id;' /* ; */ AND no = :id;",
        contact_query=f"{SELECT} WHERE e_mail = :address",
        sample_query=f"{SELECT} WHERE state LIKE '100%'",
    )
    assert [each.id for each in source.lookup("42") + source.of_contact(ADA, 5)] == ["42", "42"]
    assert [each.status for each in source.sample()] == ["100%"]


def test_a_source_that_cannot_list_goes_by_its_examples(database):
    database.hold(Order("SO-20417"))
    source = database.open(table=None, query=_by_number(database), id_examples="SO-11111")
    assert [each.id for each in source.lookup("SO20417")] == ["SO-20417"]
    assert (list(source.sample()), source.of_contact(ADA, 5)) == ([], [])


def _by_number(database):
    return f"SELECT * FROM orders WHERE {database.quote}Number{database.quote} = :id"


def test_identical_rows_are_several_matches_unless_they_are_line_items(database):
    database.hold(Order("SO-1"), Order("SO-1"))
    assert len(database.open().lookup("so-1")) == 2
    assert len(database.open(line_items=True).lookup("so-1")) == 1


def test_a_renamed_column_is_named_and_is_no_empty_status(database):
    source = database.open(**FEW, table="cases")
    source.id_shapes()
    database.execute("ALTER TABLE cases RENAME COLUMN state TO states")
    with pytest.raises(SourceMisconfigured, match="state"):
        source.lookup("42")
    with pytest.raises(SourceMisconfigured, match=r"column 'STATE'\. Did you mean 'states'"):
        source.lookup("42")


def test_too_many_rows_are_no_answer_and_no_outage(database, monkeypatch):
    monkeypatch.setattr(sql, "MAX_ROWS", 1)
    source = by_query(database, f"{SELECT} WHERE no <= :id")
    with pytest.raises(SourceUnavailable, match="over 1 rows"):
        source.lookup("42")
    assert source.lookup("0", fresh=False)[0].status == "100%"


def test_the_database_stops_a_slow_query(database):
    endless = "(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT MIN(i) FROM n)"
    slow = {Sqlite: f"{endless} = 1", Postgresql: "pg_sleep(60) IS NULL", Mariadb: "SLEEP(60) = 0"}
    query = f"{SELECT} WHERE no = :id AND {slow[type(database)]}"
    with pytest.raises(SourceUnavailable, match="time limit"):
        by_query(database, query, timeout_seconds=0.1).lookup("42")


@on(Postgresql, Mariadb)
def test_the_database_refuses_a_select_that_writes(database):
    body = {
        Postgresql: "LANGUAGE sql AS 'DELETE FROM cases; SELECT 1'",
        Mariadb: "BEGIN DELETE FROM orders; RETURN 1; END",
    }
    database.hold(Order("SO-1"))
    database.execute(f"CREATE FUNCTION tidy() RETURNS INTEGER {body[type(database)]}")
    with pytest.raises(SourceMisconfigured, match=r"(?i)read.only"):
        by_query(database, f"{SELECT} WHERE no = :id AND tidy() = 1").lookup("42")
    assert (len(database.trace()), len(database.execute(SELECT))) == (1, 2)


@pytest.mark.parametrize(
    "query", ["SELECT 1; COMMIT; DELETE FROM cases", "WITH x AS (SELECT 1) DELETE FROM cases"]
)
def test_the_database_refuses_a_write_that_got_past_the_config(database, query):
    unchecked = database.settings().model_copy(update={"sample_query": query})
    with pytest.raises(SourceMisconfigured, match="refused a query"):
        sql.Source(unchecked).lookup("42")
    assert len(database.execute(SELECT)) == 2


@on(Postgresql)
def test_a_bad_value_in_a_row_is_not_taken_for_a_bad_id(database):
    source = by_query(database, f"{SELECT} WHERE no = :id AND state::integer > 0")
    with pytest.raises(SourceUnavailable, match="fails on a value") as raised:
        source.lookup("42")
    assert "open" not in str(raised.value)


@on(Postgresql, Mariadb)
def test_a_wrong_address_is_told_apart_from_a_wrong_sign_in(database):
    url = make_url(database.keys["url"])
    for wrong, cause in (({"port": free_port()}, "be reached"), ({"username": "x"}, "sign-in")):
        source = database.open(url=url.set(**wrong).render_as_string(hide_password=False))
        with pytest.raises(SourceUnavailable, match=cause) as raised:
            source.id_shapes()
        assert SECRET not in str(raised.value)


@on(Sqlite)
def test_a_missing_sqlite_file_is_not_created(database, tmp_path):
    with pytest.raises(SourceUnavailable, match="Check `path`"):
        database.open(path=tmp_path / "typo.db").id_shapes()
    assert not (tmp_path / "typo.db").exists()


@pytest.mark.parametrize(("driver", "extra"), [("psycopg", "postgres"), ("pymysql", "mysql")])
def test_a_missing_driver_names_its_extra(driver, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, driver, None)
    url = f"{extra}://127.0.0.1:{free_port()}/shop"
    with pytest.raises(SourceMisconfigured, match=rf"install \S+\[{extra}]"):
        sql.Source(sql.Settings(kind="sql", url=url, table="orders", **TABLE_KEYS)).id_shapes()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"query": "DELETE FROM orders WHERE id = :id"}, "one SELECT"),
        ({"query": "SELECT :id; DELETE FROM orders"}, "one SELECT"),
        ({"query": "SET STATEMENT tx_read_only = 0 FOR SELECT :id"}, "one SELECT"),
        ({"query": "SELECT :id INTO OUTFILE 'orders'"}, "without INTO"),
        ({"query": "SELECT * FROM orders WHERE id = ':id'"}, "takes :id, outside quotes"),
        ({"sample_query": "SELECT :id"}, "takes no parameter"),
        ({"table": None, "query": "SELECT :id"}, "what this source's ids look like"),
        ({"table": None}, "set `table`"),
        ({"path": "shop.db"}, "either `url`"),
        ({"url": "sqlite:///shop.db"}, "For SQLite, set `path`"),
        ({"url": f"mysql://shop:p@{SECRET}@db.example/shop"}, "%40"),
        ({"url": f"mysql://shop:{SECRET}@db.example/shop?client_flag=65536"}, "options for MySQL"),
    ],
)
def test_a_mistake_in_the_config_is_named(keys, message):
    usual = TABLE_KEYS | {"kind": "sql", "url": "postgresql://db.example/shop", "table": "orders"}
    with pytest.raises(ValidationError, match=message) as raised:
        sql.Settings(**usual | keys)
    assert SECRET not in str(raised.value)


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (r"C:\Shop\the #1.db", "file:///C:/Shop/the%20%231.db?mode=ro"),
        (r"\\office\share\shop.db", "file:////office/share/shop.db?mode=ro"),
    ],
)
def test_a_windows_path_is_spelled_as_sqlite_takes_it(path, uri):
    assert read_only_uri(PureWindowsPath(path)) == uri


@on(Postgresql)
def test_a_server_without_the_tls_that_is_asked_for_is_not_called_unreachable(database):
    with pytest.raises(SourceMisconfigured, match="`sslmode`"):
        database.open(url=f"{database.keys['url']}?sslmode=require").id_shapes()
