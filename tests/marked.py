"""Results built by hand, so that tests of output do not hang on a model's decisions."""

import re

from streamcoref import EntityUpdate, Mention, Resolution, Update

PRONOUN = re.compile(r"(?i)i|my|you|he|him|his|she|hers?|its?|they|them|theirs?|\w+sel(f|ves)")


def _kind(text):
    if PRONOUN.fullmatch(text):
        return "pronoun"
    return "name" if text.split()[-1][0].isupper() else "nominal"


def marked(markup, doc=None):
    """`[Ana|1] found [her|1?] coat.¶` has two mentions of entity 1, an unsure one (`?`), and a segment's end.

    As in the engine, an entity is reported from its second mention on, under its longest name or first description.
    """
    text, opened, found, ends = "", [], [], []
    for part in re.split(r"(\[|\|\d+\??\]|¶)", markup):
        if part == "[":
            opened.append(len(text))
        elif part == "¶":
            ends.append(len(text))
        elif close := re.fullmatch(r"\|(\d+)(\??)\]", part):
            start = opened.pop()
            confidence = 0.3 if close[2] else 0.99
            found.append((Mention(start, len(text), text[start:], _kind(text[start:]), confidence), int(close[1])))
        else:
            text += part
    updates, reported = [], {}
    for segment, (start, end) in enumerate(zip([0, *ends], [*ends, len(text)], strict=True)):
        update = Update(doc, "en@test", segment, start, end, final=segment == len(ends))
        for entity in dict.fromkeys(entity for _, entity in found):
            mentions = sorted(mention for mention, owner in found if owner == entity and mention.start < end)
            known = reported.get(entity, 0)
            if len(mentions) > max(known, 1):
                best = min(mentions, key=lambda m: (-len(m.text) * (m.kind == "name"), m.kind == "pronoun"))
                status, name = "updated" if known else "new", " ".join(best.text.split())
                update.entities.append(EntityUpdate(entity, status, name, "person", len(mentions), mentions[known:]))
                reported[entity] = len(mentions)
        updates.append(update)
    return Resolution(text, updates)
