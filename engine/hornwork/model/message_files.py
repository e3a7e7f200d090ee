"""Decodes the files of a chat message, and rejects those that it cannot hold."""

import codecs
from collections.abc import Iterable

from hornwork.model.limits import MIB
from hornwork.text import decode_utf8

# Several times the context of the largest models.
MAX_MESSAGE_BYTES = 16 * MIB


class MessageError(ValueError):
    """The hand-out cannot be sent as a chat message."""


def check_message_size(subject: str, size: int) -> None:
    """Raise `MessageError` if `size`, that of `subject`, is over `MAX_MESSAGE_BYTES`."""
    if size > MAX_MESSAGE_BYTES:
        limit = f"{MAX_MESSAGE_BYTES:,} bytes, the limit of a chat message"
        raise MessageError(f"{subject} would exceed {limit}.")


def decode_file(path: str, data: bytes) -> str:
    """Return the text of the file at `path`. Raises `MessageError`."""
    check_message_size(path, len(data))
    try:
        return decode_utf8(data)
    except UnicodeDecodeError as error:
        reason = f"it is not UTF-8 text ({error.reason} at byte {error.start})"
        raise MessageError(f"{path} cannot be sent: {reason}. Convert or exclude it.") from None


def decode_directory(root: str, files: Iterable[tuple[str, bytes]]) -> dict[str, str | None]:
    """Return the text of each file by name, or None for a binary one. Raises `MessageError`."""
    texts: dict[str, str | None] = {}
    size = 0
    for name, data in files:
        texts[name] = text = None if _is_binary(data) else decode_file(f"{root}/{name}", data)
        check_message_size(root, size := size + len(text or ""))
    if texts and all(text is None for text in texts.values()):
        raise MessageError(f"{root} cannot be sent: it has no UTF-8 text file.")
    return texts


def _is_binary(data: bytes) -> bool:
    return b"\0" in data and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
