"""The errors of the Kafka commands."""

from streamcoref.errors import StreamcorefError


class BrokerError(StreamcorefError):
    """The cluster cannot be reached, or does not accept a request."""


class RefusalError(StreamcorefError):
    """Going on would lose, repeat or corrupt data. The message names the way out."""
