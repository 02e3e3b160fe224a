"""The stored pipeline is tested on both databases."""

from tests.support.databases import each_database  # noqa: F401
