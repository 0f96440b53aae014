"""Copying nodes in Ironic's SQLite database, since enrolling thousands would take hours."""

from __future__ import annotations

import json
import sqlite3
import sys
from contextlib import closing

from .settings import Lab

# The tables that have rows for a node, and the columns in them that the database fills.
TABLES = {"nodes": "id", "bios_settings": None, "firmware_information": "id"}


def copy(lab: Lab) -> None:
    """Standard input lists, for each copy, pairs of an old and a new text, the UUIDs first."""
    with closing(sqlite3.connect(lab.state / "ironic.db", timeout=60)) as database, database:
        for pairs in json.load(sys.stdin):
            copy_node(database, pairs)


def empty(lab: Lab) -> None:
    with closing(sqlite3.connect(lab.state / "ironic.db", timeout=60)) as database, database:
        for table in ("node_history", "ports", *reversed(TABLES)):
            database.execute(f"DELETE FROM {table}")


def copy_node(database: sqlite3.Connection, pairs: list[list[str]]) -> None:
    def replaced(value: object) -> object:
        if isinstance(value, str):
            for old, new in pairs:
                value = value.replace(old, new)
        return value

    (source,) = database.execute("SELECT id FROM nodes WHERE uuid = ?", pairs[0][:1]).fetchone()
    target = None
    for table, generated in TABLES.items():
        key = "id" if table == "nodes" else "node_id"
        rows = database.execute(f"SELECT * FROM {table} WHERE {key} = ?", [source])
        columns = [column[0] for column in rows.description]
        own = {"node_id": target, generated: None}
        copies = [
            [own.get(c, replaced(v)) for c, v in zip(columns, row, strict=True)] for row in rows
        ]
        database.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(columns))})", copies)
        target = target or database.execute("SELECT last_insert_rowid()").fetchone()[0]
