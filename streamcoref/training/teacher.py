"""Labels raw text with one model, to teach another."""

import re
from collections.abc import Callable, Iterable, Iterator

from streamcoref.corpora.document import Document
from streamcoref.errors import ScriptError
from streamcoref.resolver import Resolver
from streamcoref.settings import WITH_SINGLETONS

# About as long as a labelled excerpt, and up to a paragraph's end where one is in reach.
_EXCERPT = re.compile(r".{1,10000}\Z|.{5000,10000}\n\r?\n|.{5000,10000}\s|.{10000}", re.DOTALL)


def label(
    teacher: Resolver, texts: Iterable[tuple[str, str]], schemes: Iterable[str], report: Callable[[str], None]
) -> Iterator[Document]:
    """Each (id, text) as model-labelled excerpts, in all of `schemes`."""
    resolvers = [teacher.with_options(scheme=name, singletons=name in WITH_SINGLETONS) for name in schemes]
    for name, text in texts:
        for number, excerpt in enumerate(_EXCERPT.findall(text)):
            document = Document(f"{name}/{number}", excerpt, split="silver", language=teacher.language)
            try:
                results = {resolver.scheme: resolver.resolve(excerpt) for resolver in resolvers}
            except ScriptError as error:
                report(f"skipped {document.id}: {error}")
                continue
            for scheme, result in results.items():
                document.clusters[scheme] = result.clusters()
                document.types[scheme] = [entity.type for entity in result.entities]
            yield document
