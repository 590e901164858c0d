"""Networks in the formats of other programs: BIF, XMLBIF, Hugin NET and GeNIe XDSL."""

import gzip
import re
from os import PathLike
from pathlib import Path

from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import Message, Place
from bayeside.core.user_files import encoding_of, file_errors
from bayeside.network.inference import as_table
from bayeside.network.interchange import bif, markup, net, writing
from bayeside.network.interchange.parsing import ParsedNetwork
from bayeside.network.network import Network

MOST_BYTES = 32_000_000
# For each: its writer, the names that it accepts, and the form of a comment.
FORMATS = {
    "bif": (bif.write, bif.SPELLING, "// {}"),
    "xmlbif": (markup.write_xmlbif, markup.XMLBIF_SPELLING, "<!-- {} -->"),
    "net": (net.write, net.SPELLING, "% {}"),
    "xdsl": (markup.write_xdsl, markup.XDSL_SPELLING, "<!-- {} -->"),
}


def read(path: PathLike[str] | str) -> Network:
    """The network in a BIF, XMLBIF, NET or XDSL file, which may be packed as `.gz`."""
    path = Path(path)
    place, packed = Place(path.name), path.suffix.lower() == ".gz"
    with file_errors(path), gzip.open(path) if packed else path.open("rb") as stream:
        content = stream.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise LimitError(Message("network.too_large", place=place, limit=MOST_BYTES // 10**6))
    try:
        text = content.decode(encoding_of(content, path.name))
    except (DataError, UnicodeError):
        raise DataError(Message("network.not_text", place=place)) from None
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    try:
        return Network(writing.restored(_parse(text).nodes(), text))
    except DataError as error:
        placed = (Message("network.in_file", place=place, problem=m) for m in error.messages)
        raise type(error)(*placed) from None


def dumps(network: Network, format: str) -> str:
    """The network as "bif", "xmlbif", "net" or "xdsl" text, to be saved as UTF-8.

    Only mean probabilities are written. An additive node becomes a table, if that is small enough.
    """
    if format.lower() not in FORMATS:
        raise DataError(Message("network.unknown_format", format=format, formats=list(FORMATS)))
    write, spelling, comment = FORMATS[format.lower()]
    tables = [as_table(network, node) for node in network.nodes]
    nodes, originals = writing.respelled(tables, spelling)
    lines = [*write(nodes), *map(comment.format, originals)]
    return "\n".join(lines) + "\n"


def _parse(text: str) -> ParsedNetwork:
    if text.lstrip().startswith("<"):
        return markup.parse(text.lstrip())
    is_net = re.match(r"(?:\s|%.*+)*+(?:net|class|node|discrete)\b", text)
    return net.parse(text) if is_net else bif.parse(text)
