from streamcoref.text.records import Floats, Ints, Records
from streamcoref.text.segments import Segment

MAX_MENTION_BYTES: int

def select_spans(text: str, tokens: Records, spans: Ints, scores: Floats) -> Ints: ...
def describe_spans(segment: Segment, spans: Ints, traits: Floats) -> tuple[Records, Records]: ...
