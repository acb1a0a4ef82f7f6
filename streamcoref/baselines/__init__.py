"""The literature's other linkers, over the same mentions as the entity memory."""

from streamcoref.baselines.linkers import LINKERS, MEMORY, NEED_PARSE, SAHLANI, link, respond

__all__ = ["LINKERS", "MEMORY", "NEED_PARSE", "SAHLANI", "link", "respond"]
