"""Lists of recordings: a table, or a folder for each speaker."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from speakerid.audio import Recording, load_audio
from speakerid.errors import ManifestError
from speakerid.tables import MAX_LINES, Record, check_identifiers, read_table

ROLES = ("enroll", "test", "stranger", "wrong_phrase")
FOLDER_TABLE = "manifest.csv"

# What counts as a recording in a folder. A table may list files of any name.
_AUDIO_SUFFIX = re.compile(
    r"\.(3gpp?|aac|aif[cf]?|amr|ape|au|awb|caf|dss|flac|m4a|mk[av]|mov|mp[34]|nsp|og[ag]|opus|rf64"
    r"|sp[hx]|w64|wave?|web[am]|wma|wv)\Z",
    re.IGNORECASE,
)
_HEADERLESS_SUFFIX = re.compile(r"\.(al|alaw|mulaw|pcm[au]?|raw|sln\d*|ul|ulaw)\Z", re.IGNORECASE)

_ROLE_SPELLINGS = {role: role for role in ROLES} | dict.fromkeys(
    ["enrol", "enrolment", "enrollment", "train"], "enroll"
)


@dataclass(frozen=True, slots=True)
class Row:
    """One recording and who speaks in it."""

    path: Path
    speaker: str
    role: str | None = None
    """One of ROLES, or None if the manifest has no roles."""
    session: str | None = None
    phrase: str | None = None
    line: int = 0
    """Its line in the table, or 0 if it was found in a folder."""


def read_manifest(path: str | os.PathLike[str], *, headerless: bool = False) -> list[Row]:
    """Read a table, or a folder laid out as SPEAKER/FILE or SPEAKER/SESSION/FILE.

    A folder that holds a manifest.csv stands for that table. With `headerless`, files in a folder
    that are named as telephone systems name theirs count too.
    A table has the columns path and speaker, and may have role, session and phrase. Every path in
    the result is absolute and exists. Raises ManifestError with the line and the cause.
    """
    if os.path.isfile(Path(path, FOLDER_TABLE)):  # noqa: PTH113
        path = Path(path, FOLDER_TABLE)
    elif Path(path).is_dir():
        return _read_folders(Path(path), headerless)
    records = read_table(path, required=("path", "speaker"), optional=("role", "session", "phrase"))
    check_identifiers(path, records, "speaker")
    check_identifiers(path, records, "session")
    has_roles = any(record.cells.get("role") for record in records)
    roles = [_role(path, record) if has_roles else None for record in records]
    return [
        Row(
            file,
            record.cells["speaker"],
            role,
            record.cells.get("session") or None,
            record.cells.get("phrase") or None,
            record.line,
        )
        for record, role, file in zip(records, roles, find_files(path, records), strict=True)
    ]


def find_files(table: str | os.PathLike[str], records: Sequence[Record]) -> list[Path]:
    """Return the file that each record's path names, taken as relative to the table.

    Raises one ManifestError that lists every file that is missing.
    """
    folder = Path(table).absolute().parent
    files, missing = [], []
    for record in records:
        if file := find_file(folder, record.cells["path"]):
            files.append(file)
        else:
            missing.append(f"\n  line {record.line}: {record.cells['path']}")
    if missing:
        count = "1 file is" if len(missing) == 1 else f"{len(missing):,} files are"
        raise ManifestError(
            f"{table}: {count} missing (paths are relative to {folder}):{''.join(missing)}"
        )
    return files


def fingerprint(path: Path, as_recording: Callable[[Path], Recording] = Path) -> bytes | Path:
    """Return a value that is equal for files that hold the same samples, in whatever format.

    A silent file matches only itself. Raises AudioError if the file cannot be read.
    """
    samples = load_audio(as_recording(path), rate=None).samples
    return hashlib.sha256(samples.data).digest() if samples.any() else path.resolve()


def check_no_overlap(
    enrolment: Sequence[Row], probes: Sequence[Row], fingerprints: Mapping[Path, Hashable]
) -> None:
    """Raise ManifestError if any probe is also an enrolment recording, or a copy of one.

    `fingerprints` has the `fingerprint` of each row's path.
    """
    enrolled = {fingerprints[row.path]: row for row in enrolment}
    overlaps = [
        f"\n  {_describe(probe)} is the same recording as {_describe(original)}"
        for probe in probes
        if (original := enrolled.get(fingerprints[probe.path]))
    ]
    if overlaps:
        raise ManifestError(
            "a recording cannot be in both enrolment and test; remove one of each pair:"
            + "".join(overlaps)
        )


def natural_order(name: str) -> tuple[str, str]:
    """Return a sort key under which "week2" comes before "week10"."""
    composed = unicodedata.normalize("NFC", name)
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), composed), name


def _role(table: str | os.PathLike[str], record: Record) -> str:
    text = record.cells["role"]
    role = _ROLE_SPELLINGS.get(re.sub(r"[\s-]+", "_", text.casefold()))
    if role is None:
        raise ManifestError(
            f"{table}: line {record.line}: the role must be one of {', '.join(ROLES)}; got {text!r}"
        )
    return role


def find_file(folder: Path, text: str) -> Path | None:
    """Return the file that a list names, in any system's spelling, if it is there."""
    for spelling in _spellings(text):
        file = folder / spelling
        # Unlike Path.is_file, this says False of a name that is too long.
        if os.path.isfile(file):  # noqa: PTH113
            return file
    return None


def _spellings(text: str) -> Iterator[str]:
    """Yield a path as it was typed, then as it may be on a disk of another system."""
    yield text
    portable = text.strip('"').replace("\\", "/")  # Windows' "Copy as path" adds the quotes.
    yield portable
    yield unicodedata.normalize("NFC", portable)
    yield unicodedata.normalize("NFD", portable)


def find_recordings(folder: Path, *, headerless: bool = False) -> list[Path]:
    """Return the recordings at any depth in a folder, in the order in which people count."""
    files = _files_under(folder, (), frozenset())
    return [folder.joinpath(*parts) for parts in files if _is_recording(parts[-1], headerless)]


def _is_recording(name: str, headerless: bool) -> bool:
    return bool(_AUDIO_SUFFIX.search(name) or (headerless and _HEADERLESS_SUFFIX.search(name)))


def _read_folders(root: Path, headerless: bool) -> list[Row]:
    if table := min(root.glob(f"[!.]*/{FOLDER_TABLE}"), default=None):
        raise ManifestError(f"{root}: {table.parent.name} is a corpus, not a speaker; give {table}")
    rows = []
    for parts in _files_under(root, (), frozenset()):
        if not _is_recording(parts[-1], headerless):
            continue
        *folders, _ = (unicodedata.normalize("NFC", part) for part in parts)
        if not folders:
            raise ManifestError(
                f"{root}: {parts[0]} is in no speaker's folder; "
                "lay recordings out as SPEAKER/FILE or SPEAKER/SESSION/FILE"
            )
        session = "/".join(folders[1:]) or None
        rows.append(Row(root.absolute().joinpath(*parts), folders[0], session=session))
        if len(rows) > MAX_LINES:
            raise ManifestError(f"{root}: it holds more than the limit of {MAX_LINES:,} recordings")
    if not rows:
        raise ManifestError(f"{root}: there are no recordings in it; give each speaker a folder")
    return rows


def _files_under(
    folder: Path, parts: tuple[str, ...], above: frozenset[Path]
) -> Iterator[tuple[str, ...]]:
    """Yield each file's path from the root, in the order in which people count."""
    if (real := folder.resolve()) in above:  # A link that leads back up.
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: natural_order(entry.name))
    except OSError as error:
        raise ManifestError(f"{folder}: it cannot be read ({error.strerror})") from None
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from _files_under(Path(entry), (*parts, entry.name), above | {real})
        else:
            yield (*parts, entry.name)


def _describe(row: Row) -> str:
    return f"{row.path} (line {row.line})" if row.line else str(row.path)
