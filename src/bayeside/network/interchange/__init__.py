"""Networks in the formats of other programs: BIF, XMLBIF, Hugin NET and GeNIe XDSL."""

import gzip
import re
from os import PathLike
from pathlib import Path

from bayeside.core.errors import DataError, LimitError
from bayeside.core.files import encoding_of, file_errors
from bayeside.network.expansion import as_table
from bayeside.network.interchange import bif, markup, names, net, xdsl, xmlbif
from bayeside.network.interchange.draft import Draft
from bayeside.network.network import Network

MOST_BYTES = 32_000_000
FORMATS = {"bif": bif, "xmlbif": xmlbif, "net": net, "xdsl": xdsl}


def read(path: PathLike[str] | str) -> Network:
    """See `bayeside.network.read`."""
    path = Path(path)
    packed = path.suffix.lower() == ".gz"
    with file_errors(path), gzip.open(path) if packed else path.open("rb") as stream:
        content = stream.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise LimitError(
            f"{path.name} is past the limit of {MOST_BYTES // 10**6} MB for a network."
        )
    try:
        text = content.decode(encoding_of(content, path.name))
    except (DataError, UnicodeError):
        raise DataError(f"{path.name} is not a text file. Save it again as UTF-8.") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    try:
        return Network(names.restored(_parse(text).nodes(), text))
    except DataError as error:
        raise type(error)(f"{path.name}: {error}") from None


def dumps(network: Network, format: str) -> str:
    """See `bayeside.network.dumps`."""
    if format.lower() not in FORMATS:
        raise DataError(f"There is no format {format!r}. Choose one of {', '.join(FORMATS)}.")
    writer = FORMATS[format.lower()]
    tables = [as_table(network, node) for node in network.nodes]
    nodes, originals = names.respelled(tables, writer.SPELLING)
    lines = [*writer.write(nodes), *map(writer.COMMENT.format, originals)]
    return "\n".join(lines) + "\n"


def _parse(text: str) -> Draft:
    if text.lstrip().startswith("<"):
        root = markup.parse(text.lstrip())
        return xdsl.parse(root) if root.tag == "smile" else xmlbif.parse(root)
    is_net = re.match(r"(?:\s|%.*+)*+(?:net|class|node|discrete)\b", text)
    return net.parse(text) if is_net else bif.parse(text)
