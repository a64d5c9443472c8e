"""Search over a folder of documents, in place of the web search that BESPOKE's systems had."""

from pathlib import Path

from memsys import Context, InputError, Retriever, read_text, split_text, stable_id, utf8_size

_SUFFIXES = (".txt", ".md")
_PASSAGE_BYTES = 800


class Documents:
    def __init__(self, context: Context, folder: Path, retriever: str) -> None:
        if not folder.is_dir():
            raise InputError(f"No such folder of documents: {folder}")
        files = [
            path
            for path in sorted(folder.rglob("*"))
            if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        ]
        readable = [path for path in files if path.suffix.lower() in _SUFFIXES]
        parts = (part for path in readable for part in split_text(read_text(path), _PASSAGE_BYTES, utf8_size))
        self._passages = [" ".join(part.split()) for part in parts if part.strip()]
        if not self._passages:
            raise InputError(f"{folder} holds no text in {' or '.join(_SUFFIXES)} files.")
        self.hash = stable_id(self._passages)
        self.note = f"Replies could draw on a search of {len(readable):,} local documents."
        if others := len(files) - len(readable):
            self.note += f" {others:,} files that are not {' or '.join(_SUFFIXES)} were not searched."
        self._retriever: Retriever = context.build("retriever", retriever)
        self._retriever.index(self._passages)

    def results(self, query: str, count: int) -> str:
        """For the reader's prompt."""
        hits = self._retriever.search(query, count)
        lines = [f"[{rank}] {self._passages[hit.position]}" for rank, hit in enumerate(hits, 1)]
        return "\n".join(["Search results:", *lines]) if lines else ""
