"""The log on standard error: one line for each event, whatever the event holds."""

import json
import logging
import re
from datetime import UTC, datetime
from typing import Literal

LogFormat = Literal["text", "json", "none"]

log = logging.getLogger("speakerid.service")

_PLAIN = re.compile(r"[\w./:+-]+", re.ASCII)


def start_logging(form: LogFormat) -> None:
    """Write this process's records in one form. With "none", only its warnings and errors."""
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine(as_json=form == "json"))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    log.setLevel(logging.WARNING if form == "none" else logging.INFO)
    # It quotes bytes of a malformed upload.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)


def log_request(fields: dict[str, object], *, level: int, error: Exception | None) -> None:
    """Log a request. Its fields are the message too, for a program that has handlers of its own."""
    if log.isEnabledFor(level):
        fields = {key: value for key, value in fields.items() if value is not None}
        log.log(level, _as_text(fields), exc_info=error, extra={"fields": fields})


class _OneLine(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._write = json.dumps if as_json else _as_text

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        event = getattr(record, "fields", None) or {"message": record.getMessage()}
        fields = {"time": time, "level": record.levelname.lower(), **event}
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        return self._write(fields)


def _as_text(fields: dict[str, object]) -> str:
    """Return logfmt, in which all but printable ASCII is escaped."""
    return " ".join(
        f"{key}={value if _PLAIN.fullmatch(str(value)) else json.dumps(value)}"
        for key, value in fields.items()
    )
