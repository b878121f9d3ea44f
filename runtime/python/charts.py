"""Makes matplotlib work with no display and none of the fonts that a script asks for.

Its two modules are adjusted as they are imported, so a program that draws nothing pays nothing.
"""

from __future__ import annotations

import functools
import os
import shutil
import sys
import time
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

DISPLAYS = "/.cloche/displays"
FONT_CACHE = "/.cloche/fonts"
MAX_DISPLAYS = 50

# How the names of font files with Chinese and Japanese characters begin, the best first.
CJK_FONTS = "/.cloche/python/cjk-fonts.txt"


def seed_font_cache() -> None:
    for name in os.listdir(FONT_CACHE) if os.path.isdir(FONT_CACHE) else ():
        try:
            shutil.copy(f"{FONT_CACHE}/{name}", sys.modules["matplotlib"].get_cachedir())
        except OSError:  # the disk limit is tiny
            pass


def adjust_fonts(module: Any) -> None:
    """Gives every text fonts to fall back on, glyph by glyph. A missing font is then no matter."""
    find_fonts = getattr(module.FontManager, "_find_fonts_by_props", None)
    get_file = module.FontProperties.get_file

    @functools.cache
    def fallbacks() -> list[str]:
        with open(CJK_FONTS) as listing:
            starts = listing.read().split()
        fonts = {font.fname: font.name for font in reversed(module.fontManager.ttflist)}
        names = [
            n for s in starts for file, n in fonts.items() if os.path.basename(file).startswith(s)
        ]
        families = [module.FontProperties(family=[name]) for name in dict.fromkeys(names)]
        return [module.fontManager.findfont(family) for family in families[:3]]

    def with_fallbacks(*args: Any, **options: Any) -> list[str]:
        found = find_fonts(*args, **options)  # type: ignore[misc]
        return [*found, *(font for font in fallbacks() if font not in found)]

    def existing_file(properties: Any) -> Any:
        file = get_file(properties)
        return file if file is None or os.path.exists(file) else None

    if find_fonts:  # matplotlib 3.6 or later
        module.FontManager._find_fonts_by_props = with_fallbacks
        module.FontProperties.get_file = existing_file
        module._log.addFilter(lambda record: not str(record.msg).startswith("findfont:"))


def is_blank(figure: Any) -> bool:
    drawn = any(axes.has_data() or axes.texts or axes.tables for axes in figure.axes)
    return not (drawn or figure.images or figure.texts or figure.lines or figure.patches)


def adjust_pyplot(pyplot: Any) -> None:
    """show() saves each figure for Cloche and closes it, as closing its window would."""
    figure_class = sys.modules["matplotlib.figure"].Figure
    open_figures = sys.modules["matplotlib._pylab_helpers"].Gcf
    save = figure_class.savefig
    last_shown: list[Any] = []

    def display(figure: Any, warn: bool = True) -> None:
        if len(os.listdir(DISPLAYS)) < MAX_DISPLAYS and (figure.axes or not is_blank(figure)):
            save(
                figure,
                f"{DISPLAYS}/{time.monotonic_ns():020}.png",
                format="png",
                bbox_inches="tight",
            )

    @functools.wraps(save)
    def save_or_last_shown(figure: Any, *args: Any, **options: Any) -> Any:
        """After show(), pyplot.savefig() would make a new, blank figure and save that."""
        return save(last_shown[0] if is_blank(figure) else figure, *args, **options)

    @functools.wraps(pyplot.show)
    def show(*_: Any, block: bool | None = None, **__: Any) -> None:
        current = open_figures.get_active()
        for manager in sorted(open_figures.get_all_fig_managers(), key=lambda m: m.num):
            display(manager.canvas.figure)
        if current and block is not False:
            last_shown[:] = [current.canvas.figure]
            figure_class.savefig = save_or_last_shown
            pyplot.close("all")

    pyplot.show = show
    figure_class.show = display


def find_spec(name: str, path: Any) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, path)
    loader: Any = spec and spec.loader
    if not loader:
        return None
    execute = loader.exec_module

    def execute_and_adjust(module: Any) -> None:
        is_pyplot = name == "matplotlib.pyplot"
        if not is_pyplot:
            seed_font_cache()
        execute(module)
        (adjust_pyplot if is_pyplot else adjust_fonts)(module)

    loader.exec_module = execute_and_adjust
    return spec
