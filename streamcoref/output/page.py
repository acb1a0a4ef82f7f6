"""One self-contained web page: the text with its mentions, and each entity with its timeline."""

import hashlib
import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files

from streamcoref.output.nesting import boundaries
from streamcoref.output.terminal import safe_line, safe_text
from streamcoref.results import Entity, Resolution, Update

_TIMELINE_STEPS = 300
_BLOCK_LENGTH = 3000  # the browser lays out only the blocks in view
_LINE_END, _SPACE = re.compile(r"\n"), re.compile(r"\s")
_LEGEND = (
    '<p class="legend"><b class="mention">▍</b>mention <b class="parked">▼</b> to long-term memory '
    '<b class="recalled">▲</b> recalled <b class="evicted">✕</b> evicted</p>'
)
_MARKS = {"parked": "M{} 0h6l-3 6z", "recalled": "M{} 6h6l-3 -6z", "evicted": "M{} 0l6 6m0 -6l-6 6"}


def page(results: Iterable[Resolution]) -> Iterator[str]:
    """The page in pieces, a document at a time."""
    started = False
    for result in results:
        if not started:
            yield _head(result.doc or "Entities")
            started = True
        yield _article(result)
    if started:
        yield "</body></html>\n"


def notebook_frame(result: Resolution) -> str:
    """The page in a frame, which keeps its style and script apart from the notebook's."""
    height = min(140 + max(48 * len(result.entities), len(result.text) // 2), 560)
    source = escape(result.to_html())
    return f'<iframe sandbox="allow-scripts" style="width:100%;height:{height}px;border:0" srcdoc="{source}"></iframe>'


def _head(title: str) -> str:
    style, script = (files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("css", "js"))
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    return (
        f'<!doctype html>\n<html><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f'<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{_label(title)}</title><style>{style}</style><script>{script}</script></head><body>\n"
    )


def _label(text: str) -> str:
    return escape(safe_line(text))


def _article(result: Resolution) -> str:
    entities = sorted(result.entities, key=lambda entity: -len(entity.mentions))
    hues = {entity.id: (210 + rank * 137) % 360 for rank, entity in enumerate(entities)}  # far apart for the main ones
    events = _memory_events(result.updates)
    items = "".join(_item(entity, hues[entity.id], events[entity.id], len(result.text)) for entity in entities)
    mentions = sum(len(entity.mentions) for entity in entities)
    return (
        f'<article data-length="{len(result.text)}"><header><h1 dir="auto">{_label(result.doc or "Entities")}</h1>'
        f"<span>{len(entities):,} entities, {mentions:,} mentions</span><nav hidden><output></output>"
        '<button data-step="-1">Previous</button><button data-step="1">Next</button></nav></header>\n'
        f'<div class="text" tabindex="0">{"".join(_blocks(result, hues))}</div>\n'
        f'<aside>{_LEGEND}<input type="search" placeholder="Find an entity" aria-label="Find an entity" dir="auto">'
        f"<ol>{items}</ol></aside></article>\n"
    )


def _blocks(result: Resolution, hues: dict[int, int]) -> Iterator[str]:
    text = result.text
    done = block_start = depth = 0

    def plain(end: int) -> Iterator[str]:
        """The text up to `end`, with a new block at a line's end, or in a very long line at a space."""
        nonlocal done, block_start
        while not depth and (
            cut := _LINE_END.search(text, max(done, block_start + _BLOCK_LENGTH), end)
            or _SPACE.search(text, max(done, block_start + 4 * _BLOCK_LENGTH), end)
        ):
            yield escape(safe_text(text[done : cut.end()]), quote=False) + "</div><div>"
            done = block_start = cut.end()
        yield escape(safe_text(text[done:end]), quote=False)
        done = end

    yield "<div>"
    for offset, opens, mention, entity in boundaries(result.entities):
        yield from plain(offset)
        depth += 1 if opens else -1
        facts = f'data-entity="{entity.id}" data-start="{offset}" data-confidence="{mention.confidence:.2f}"'
        yield f'<mark {facts} style="--hue:{hues[entity.id]}">' if opens else "</mark>"
    yield from plain(len(text))
    yield "</div>"


def _memory_events(updates: list[Update]) -> dict[int, list[tuple[str, int]]]:
    """Where each entity left working memory, came back, or was forgotten."""
    events: dict[int, list[tuple[str, int]]] = defaultdict(list)
    for update in updates:
        for entity in update.entities:
            if entity.status == "recalled":
                events[entity.id].append(("recalled", update.start))
        for source, into in update.merged:
            events[into] += events.pop(source, [])
        for event, ids in ("parked", update.parked), ("evicted", update.evicted):
            for entity_id in ids:
                events[entity_id].append((event, update.end))
    return events


def _item(entity: Entity, hue: int, events: list[tuple[str, int]], length: int) -> str:
    def steps(offsets: Iterable[int]) -> list[int]:
        return sorted({offset * _TIMELINE_STEPS // length for offset in offsets})

    ticks = "".join(f"M{step} 7v10" for step in steps(mention.start for mention in entity.mentions))
    paths = f'<path class="mention" d="{ticks}"/>'
    for kind, mark in _MARKS.items():
        if marks := "".join(mark.format(step - 3) for step in steps(at for event, at in events if event == kind)):
            paths += f'<path class="{kind}" d="{marks}"/>'
    return (
        f'<li data-entity="{entity.id}" style="--hue:{hue}"><button><bdi>{_label(entity.name)}</bdi>'
        f"<small>{_label(entity.type or '')} {len(entity.mentions):,}</small></button>"
        f'<svg viewBox="0 0 {_TIMELINE_STEPS} 17" preserveAspectRatio="none">{paths}</svg></li>\n'
    )
