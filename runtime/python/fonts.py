"""Has matplotlib draw Chinese and Japanese, whichever font a script asks for."""

from __future__ import annotations

import functools
import os
import shutil
import sys
from typing import Any

OWN = globals()["OWN"]  # from sitecustomize.load()
FONT_CACHE = f"{OWN}/fonts"

# How the names of font files with those characters begin, the best first.
CJK_FONTS = f"{OWN}/python/cjk-fonts.txt"
FIRST_CJK_CHARACTER = "\u2e80"
MAX_FALLBACKS = 3


def seed_cache() -> None:
    for name in os.listdir(FONT_CACHE) if os.path.isdir(FONT_CACHE) else ():
        try:
            shutil.copy(f"{FONT_CACHE}/{name}", sys.modules["matplotlib"].get_cachedir())
        except OSError:  # the disk limit is tiny
            pass


@functools.cache
def fallbacks() -> list[str]:
    module = sys.modules["matplotlib.font_manager"]
    with open(CJK_FONTS) as listing:
        starts = listing.read().split()

    files = {os.path.basename(font.fname): font.name for font in module.fontManager.ttflist[::-1]}
    names = [name for start in starts for file, name in files.items() if file.startswith(start)]
    families = [module.FontProperties(family=[name]) for name in dict.fromkeys(names)]
    return [module.fontManager.findfont(family) for family in families[:MAX_FALLBACKS]]


def adjust_font_manager(module: Any) -> None:
    """Gives every text fonts to fall back on, glyph by glyph. A missing font is then no matter."""
    manager = module.FontManager
    if not hasattr(manager, "_find_fonts_by_props"):  # before matplotlib 3.6
        return
    find_fonts, add_font = manager._find_fonts_by_props, manager.addfont
    get_file = module.FontProperties.get_file

    def with_fallbacks(*args: Any, **options: Any) -> list[str]:
        found = find_fonts(*args, **options)
        return [*found, *(font for font in fallbacks() if font not in found)]

    def add_if_there(self: Any, path: Any) -> None:
        if os.path.exists(path):
            add_font(self, path)

    def file_if_there(properties: Any) -> Any:
        file = get_file(properties)
        return file if file is None or os.path.exists(file) else None

    manager._find_fonts_by_props, manager.addfont = with_fallbacks, add_if_there
    module.FontProperties.get_file = file_if_there
    module._log.addFilter(lambda record: not str(record.msg).startswith("findfont:"))


def adjust_mathtext(module: Any) -> None:
    """A label with any $...$ in it is set wholly by mathtext, which has fonts of its own."""
    get_glyph = module.UnicodeFonts._get_glyph

    def glyph_or_fallback(fonts: Any, name: str, kind: str, symbol: str, *more: Any) -> Any:
        is_cjk = len(symbol) == 1 and symbol >= FIRST_CJK_CHARACTER
        for path in fallbacks() if is_cjk else ():
            font = sys.modules["matplotlib.font_manager"].get_font(path)
            if font.get_char_index(ord(symbol)):
                return font, ord(symbol), False
        return get_glyph(fonts, name, kind, symbol, *more)

    module.UnicodeFonts._get_glyph = glyph_or_fallback
