"""Any text as lines that a figure can show."""

from matplotlib.font_manager import findfont, get_font

from memsys.reporting.line_breaks import wrapped

FONT = "DejaVu Sans"
"""It comes with matplotlib, so that a figure is the same on every machine."""

_NOT_IN_XML = {0xFFFE, 0xFFFF}


class Lettering:
    def __init__(self, keeps_text: bool) -> None:
        """An SVG keeps its text, which the viewer draws with its own fonts."""
        self._glyphs = None if keeps_text else get_font(findfont(FONT)).get_charmap()
        self.spelt_out: set[str] = set()

    def __call__(self, text: str, width: int) -> str:
        return "\n".join(wrapped("".join(map(self._character, text)), width))

    def _character(self, character: str) -> str:
        code = ord(character)
        is_drawn = code not in _NOT_IN_XML if self._glyphs is None else code in self._glyphs
        if is_drawn or character.isascii():
            return character
        self.spelt_out.add(character)
        return f"[U+{code:04X}]"
