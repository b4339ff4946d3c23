"""The largest message that is read. One past a limit is reported and left out."""

MAX_MESSAGE_BYTES = 200 << 20
"""With attachments. Mail services accept from 20 to 150 MB."""

MAX_TEXT_BYTES = 8 << 20
"""Of a message's plain and HTML text."""

MAX_HEADER_BYTES = 1 << 20
MAX_PARTS = 10_000
MAX_MIME_DEPTH = 50
MAX_HTML_DEPTH = 2_000

TOO_LARGE = f"it is over the limit of {MAX_MESSAGE_BYTES >> 20} MB"
