"""Parsing XML safely: entities are never resolved and the network is never used."""

from lxml import etree

from harness.findings import InputError
from harness.formats import files

PARSER_OPTIONS = {"resolve_entities": False, "no_network": True, "remove_comments": True, "remove_pis": True}


def new_parser() -> etree.XMLParser:
    return etree.XMLParser(remove_blank_text=True, collect_ids=False, **PARSER_OPTIONS)  # type: ignore[call-overload]


def parse_xml(data: bytes, path: str, parser: etree.XMLParser, encoding: str | None) -> etree._Element:
    """XML follows its own declaration; `encoding` serves files that declare none."""
    if encoding and b"encoding" not in data[:100] and not data.startswith((b"\xff\xfe", b"\xfe\xff", files.BOM)):
        data = files.decode(data, path, encoding).encode()
    try:
        root = etree.fromstring(data.removeprefix(files.BOM).lstrip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError as failure:
        if failure.code == etree.ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError from None
        raise _syntax_error(data, path, failure) from None
    if b"&" in data and next(root.iter(etree.Entity), None) is not None:
        raise _entity_error(path)
    return root


def _entity_error(path: str) -> InputError:
    return InputError.of("unsafe-content", f"{path} uses XML entities, which are never resolved. Write the text out.")


def _syntax_error(data: bytes, path: str, failure: etree.XMLSyntaxError) -> InputError:
    if b"<!ENTITY" in data:
        return _entity_error(path)
    if "encoding" in failure.msg.lower():
        return InputError.of(
            "wrong-encoding",
            f"{path} is not in the encoding that it declares (UTF-8 if none). Save it as UTF-8, or pass --encoding.",
        )
    return InputError.of("malformed-file", f"{path}: not valid XML: {failure.msg}.")
