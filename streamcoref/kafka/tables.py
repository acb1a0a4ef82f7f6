"""Folds the output topic, where many documents' updates interleave, into entity tables."""

from streamcoref.errors import InputError
from streamcoref.results import EntityTable, Update


class DocumentTables:
    """The entity table of each open document. A table is let go with its final update."""

    def __init__(self) -> None:
        self.open: dict[str | None, EntityTable] = {}
        self._expected: dict[str | None, tuple[int | None, int]] = {}

    def apply(self, update: Update) -> EntityTable:
        """The document's table after `update`; empty if the document was deleted.

        Raises InputError if an earlier update of the document is missing, which would make the table wrong.
        """
        doc = update.doc
        if update.reason == "deleted" or update.segment == 0:
            self.open[doc] = EntityTable()
        elif self._expected.get(doc) != (update.epoch, update.segment):
            raise InputError(
                f"segment {update.segment} of {doc!r} does not follow the last one applied; "
                "read the topic from the document's first update, with isolation.level=read_committed"
            )
        table = self.open[doc]
        table.apply(update)
        self._expected[doc] = update.epoch, update.segment + 1
        if update.final:
            del self.open[doc], self._expected[doc]
        return table
