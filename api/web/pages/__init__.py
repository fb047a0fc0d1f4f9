"""Every page. A module here is found without being listed."""

import importlib
import pkgutil

from api.web.page import GROUPS, Page


def _place(page: Page) -> tuple[int, str, int]:
    if page.nav is None:
        return 0, page.path, 0
    group = page.nav.group
    return GROUPS.index(group) if group in GROUPS else len(GROUPS), group, page.nav.order


def all_pages() -> list[Page]:
    """In the navigation's order."""
    modules = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    return sorted({each for module in modules for each in vars(module).values() if isinstance(each, Page)}, key=_place)
