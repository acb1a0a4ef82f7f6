"""Text that a terminal shows and does not obey."""

import json
import re
import unicodedata

from streamcoref.output.nesting import boundaries
from streamcoref.results import Resolution

# C0 and C1 controls, the marks that reorder a line, and lone surrogates, which cannot be encoded.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PALETTE = (33, 166, 35, 170, 37, 178, 99, 203, 70, 31, 205, 136)  # legible on dark and on light backgrounds
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_FORMS_LISTED = 6


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def safe_text(text: str) -> str:
    """`text` with control characters spelled out as in JSON. Tabs and line ends stay."""
    return _UNSAFE.sub(_escape, text.replace("\r\n", "\n"))


def safe_line(text: str) -> str:
    """`safe_text` on one line, for a name, an id or a message."""
    return safe_text(" ".join(text.split()))


def json_line(value: object) -> str:
    """`value` as one line of JSON, without the line end. Letters stay readable and control characters are escaped."""
    line = _UNSAFE.sub(_escape, json.dumps(value, ensure_ascii=False))
    return line.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")  # some readers end a line at these


def coloured(text: str, entity_id: int) -> str:
    """`text`, which must be safe already, in the entity's colour."""
    return f"\x1b[1;38;5;{_PALETTE[entity_id % len(_PALETTE)]}m{text}\x1b[0m"


def _isolated(text: str) -> str:
    """A name on one line, marked so that right-to-left letters do not reorder what stands around them."""
    text = safe_line(text)
    return f"\u2068{text}\u2069" if any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text) else text


def marked_text(result: Resolution, colour: bool) -> str:
    """The text with each mention as `[mention]id`, then a line for each entity."""

    def paint(text: str, entity_id: int) -> str:
        return coloured(text, entity_id) if colour and text else text

    parts: list[str] = []
    inside: list[int] = []
    done = 0
    for offset, opens, _, entity in boundaries(result.entities):
        between = safe_text(result.text[done:offset])
        parts.append(paint(between, inside[-1]) if inside else between)
        parts.append(paint("[" if opens else f"]{str(entity.id).translate(_SUBSCRIPTS)}", entity.id))
        inside = [*inside, entity.id] if opens else inside[:-1]
        done = offset
    lines = [("".join(parts) + safe_text(result.text[done:])).rstrip(), ""]
    for entity in result.entities:
        forms = list(dict.fromkeys(" ".join(mention.text.split()) for mention in entity.mentions))
        listed = " | ".join(map(_isolated, forms[:_FORMS_LISTED])) + (" | …" if len(forms) > _FORMS_LISTED else "")
        count = f"{len(entity.mentions)} mention{'s' * (len(entity.mentions) > 1)}"
        facts = f"{entity.type}, {count}" if entity.type else count
        lines.append(f"{entity.id:>3}  {paint(_isolated(entity.name), entity.id)} ({facts}): {listed}")
    if not result.entities:
        lines.append("no entities")
    return "\n".join(lines).lstrip("\n") + "\n"
