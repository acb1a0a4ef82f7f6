"""Defaults and limits, apart from torch so that the command line can show them without loading it."""

EVICTION_POLICIES = ("lru", "learned", "idle-singleton", "recency-frequency")
DEFAULT_EVICTION = "learned"
DEFAULT_SLOTS = 128
MAX_SLOTS = 8192
DEFAULT_LONG_TERM = 256
MAX_LONG_TERM = 8192
MAX_DOC_ID_BYTES = 1024
