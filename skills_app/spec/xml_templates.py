"""The XML template of a binding: a sample request with `{name}` where a parameter's value goes."""

import re
from collections.abc import Iterator
from functools import lru_cache
from xml.dom.minidom import Element, Text
from xml.parsers.expat import ExpatError

from defusedxml import DefusedXmlException, minidom

from . import limits
from .problems import InputError, _, problem

# In a parameter's schema: OpenAPI's `xml` object, with name, prefix, namespace, attribute and wrapped.
KEYWORD = "x-xml"
# Narrower than a path's, since a text may hold JSON.
PLACEHOLDER = re.compile(r"\{([^\W\d][\w.-]*)\}")
NAME = re.compile(r"([^\W\d][\w.-]*:)?[^\W\d][\w.-]*")
ENVELOPES = {
    "soap11": "http://schemas.xmlsoap.org/soap/envelope/",
    "soap12": "http://www.w3.org/2003/05/soap-envelope",
}


@lru_cache(maxsize=256)
def parse(template: str) -> Element:
    """Returns the root, which callers share and must not change."""
    try:
        root: Element = minidom.parseString(template.strip(), forbid_dtd=True).documentElement
    except DefusedXmlException:
        raise InputError(problem(_("XML with a DOCTYPE is not accepted."))) from None
    except (ExpatError, ValueError) as error:
        raise InputError(problem(_("This is not valid XML: %(reason)s"), reason=str(error))) from None
    level = [root]
    for _depth in range(limits.SCHEMA_DEPTH):
        level = [child for each in level for child in children(each)]
    if level:
        raise InputError(problem(_("This is nested too deeply.")))
    return root


def escape(text: str, *, is_attribute: bool = False) -> str:
    # A parser would make these a line feed, or in an attribute a space.
    more = {'"': "&quot;", "'": "&apos;", "\n": "&#10;", "\t": "&#9;"} if is_attribute else {}
    return text.translate(str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;", **more}))


def children(element: Element) -> list[Element]:
    return [each for each in element.childNodes if isinstance(each, Element)]


def text_of(element: Element) -> str:
    return "".join(each.data for each in element.childNodes if isinstance(each, Text))


def is_envelope(root: Element) -> bool:
    return root.localName == "Envelope" and root.namespaceURI in ENVELOPES.values()


def payload(root: Element) -> Element:
    """Returns the element that names the operation: the root, or the first within an envelope's Body."""
    if not is_envelope(root):
        return root
    body = next((each for each in children(root) if each.localName == "Body"), root)
    return next(iter(children(body)), body)


def placeholders(element: Element) -> Iterator[str]:
    for name, value in element.attributes.items():
        yield from () if name.startswith("xmlns") else PLACEHOLDER.findall(value)
    yield from PLACEHOLDER.findall(text_of(element))
    for child in children(element):
        yield from placeholders(child)
