"""Anki packages (.apkg, .colpkg): a zip that holds an SQLite collection."""

import json
import sqlite3
import tempfile
import time
import zipfile
import zlib
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import IO, BinaryIO

import zstandard

from onlevel.errors import InvalidArgument, ResourceExhausted
from onlevel_importers.schedule import due_notes
from onlevel_importers.sheet import MAX_ROWS, Sheet
from onlevel_importers.tables import Row
from onlevel_meter.pauses import with_pauses

MAX_COLLECTION_BYTES = 512 << 20
# The newest format is tried first, because newer packages also hold a placeholder collection under
# the oldest name, with only a card that asks the user to update Anki.
_COLLECTIONS = ("collection.anki21b", "collection.anki21", "collection.anki2")
_REVIEW_CARD = 2
_COMPUTED_QUERY = """select 1 from sqlite_master as object, pragma_table_xinfo(object.name) as field
    where object.type = 'view' or field.hidden"""
_CORRUPT_PACKAGE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    zstandard.ZstdError,
    sqlite3.Error,
    EOFError,
    OSError,
    RuntimeError,  # an encrypted member or an unknown zip feature
    # The rest are raised when the collection holds values of the wrong type.
    ArithmeticError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
)


def read_package(file: BinaryIO, *, learned_only: bool) -> list[Sheet]:
    """A sheet for each note type. Media is never unpacked."""
    with tempfile.TemporaryDirectory(prefix="onlevel-") as folder:
        path = Path(folder, "collection")
        try:
            _unpack(file, path)
            with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
                return _read_notes(database, learned_only)
        except _CORRUPT_PACKAGE_ERRORS as error:
            raise InvalidArgument(f"the Anki package is damaged ({error})") from None


def _unpack(file: BinaryIO, path: Path) -> None:
    with zipfile.ZipFile(file) as archive:
        name = next((name for name in _COLLECTIONS if name in archive.namelist()), None)
        if name is None:
            raise InvalidArgument("this archive is no Anki package; save a spreadsheet as CSV")
        # With other compression methods, zipfile does not limit how much one read decompresses, so
        # a small file could exhaust memory.
        if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("Anki does not use this compression method")
        with archive.open(name) as member:
            packed = name.endswith("b")
            zstd = zstandard.ZstdDecompressor()
            _copy(zstd.stream_reader(member, read_across_frames=True) if packed else member, path)


def _copy(source: IO[bytes], path: Path) -> None:
    header = source.read(100)
    if not header.startswith(b"SQLite format 3\0"):
        raise ValueError("its collection is not a database")
    # The SQLite header gives the page size and page count, so an oversized collection can be
    # rejected before it is unpacked. Old files omit the count, so the bytes are counted as well.
    page_size = int.from_bytes(header[16:18])
    declared = int.from_bytes(header[28:32]) * (65536 if page_size == 1 else page_size)
    with path.open("wb") as target:
        target.write(header)
        while chunk := source.read(1 << 20):
            if max(declared, target.tell() + len(chunk)) > MAX_COLLECTION_BYTES:
                limit = f"{MAX_COLLECTION_BYTES >> 20} MiB"
                raise ResourceExhausted(f"the collection is over {limit}; export a single deck")
            target.write(chunk)


def _read_notes(database: sqlite3.Connection, learned_only: bool) -> list[Sheet]:
    database.create_collation("unicase", lambda a, b: (a > b) - (a < b))
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 16 << 20)
    # A view or a computed column runs SQL from the file, which could take arbitrarily long.
    if database.execute(_COMPUTED_QUERY).fetchone():
        raise ValueError("its collection has computed columns")
    if database.execute("select count(*) from notes").fetchone()[0] > MAX_ROWS:
        raise ResourceExhausted(f"there are more than {MAX_ROWS:,} notes; export a single deck")

    is_current = database.execute("select 1 from sqlite_master where name = 'notetypes'").fetchone()
    sheets = _note_types(database) if is_current else _legacy_note_types(database)
    query = "select nid from cards where type = ?"
    learned = {note for (note,) in database.execute(query, [_REVIEW_CARD])}
    due = due_notes(database, time.time())
    notes = database.execute("select id, mid, flds from notes order by id")
    for number, (note, note_type, fields) in enumerate(with_pauses(notes), 1):
        sheets[note_type].rows.append(Row(number, fields.split("\x1f")))
        if learned_only and note not in learned:
            sheets[note_type].unlearned.add(number)
        if note in due:
            sheets[note_type].due_since[number] = due[note]
    if learned_only and not learned:
        raise InvalidArgument("no card is learned yet; export with scheduling information")
    return [sheet for sheet in sheets.values() if sheet.rows]


def _note_types(database: sqlite3.Connection) -> dict[int, Sheet]:
    fields = defaultdict(list)
    for note_type, name in database.execute("select ntid, name from fields order by ord"):
        fields[note_type].append(str(name))
    note_types = database.execute("select id, name from notetypes")
    return {key: _sheet(name, fields[key]) for key, name in note_types}


def _legacy_note_types(database: sqlite3.Connection) -> dict[int, Sheet]:
    models = json.loads(database.execute("select models from col").fetchone()[0])
    return {
        int(key): _sheet(model["name"], [str(field["name"]) for field in model["flds"]])
        for key, model in models.items()
    }


def _sheet(note_type: object, fields: list[str]) -> Sheet:
    return Sheet([], fields, str(note_type), "note", is_from_anki=True)
