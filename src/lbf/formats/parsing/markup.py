"""XML, read piece by piece."""

import io
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from lbf.errors import InputError
from lbf.formats.parsing.text import read_text


def elements(path: Path, *tags: str) -> Iterator[ElementTree.Element]:
    """The elements with these tags, each emptied after use.

    The text is UTF-8 whatever it declares, since imglab declares Latin-1 and writes UTF-8.
    """
    text = read_text(path).lstrip()
    if "<!ENTITY" in text:
        raise InputError(f"{path}: XML that declares entities is not read")
    try:
        for _, element in ElementTree.iterparse(io.StringIO(text)):
            element.tag = element.tag.rpartition("}")[2]
            if element.tag in tags:
                yield element
                element.clear()
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: not valid XML: {error}") from None
