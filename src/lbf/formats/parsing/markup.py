"""XML, read piece by piece."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from lbf.errors import InputError
from lbf.formats.parsing.text import read_text

ENTITY = r"&(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);"
MAX_DEPTH = 100  # annotation files nest fewer than 10 elements


def elements(path: Path, *tags: str) -> Iterator[ElementTree.Element]:
    """The elements with these tags, each emptied after use.

    Two habits of dlib are allowed for. It declares Latin-1 and writes UTF-8, so the declared
    encoding is ignored. It does not escape &, so one that starts no entity stands for itself.
    """
    text = re.sub(f"(?!{ENTITY})&", "&amp;", read_text(path).lstrip())
    if "<!ENTITY" in text:
        raise InputError(f"{path}: XML that declares entities is not read")
    source = io.BytesIO(re.sub(r"^<\?xml\s[^>]*>", "", text).encode())
    del text  # which can be vast
    depth = 0
    try:
        for event, element in ElementTree.iterparse(source, ("start", "end")):
            depth += 1 if event == "start" else -1
            if depth > MAX_DEPTH:
                raise InputError(f"{path}: nested over the limit of {MAX_DEPTH} levels")
            element.tag = element.tag.rpartition("}")[2]
            if event == "end" and element.tag in tags:
                yield element
                element.clear()
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: not valid XML: {error}") from None
