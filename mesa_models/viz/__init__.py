"""The two Solara apps. Each function returns a page, and takes a model or rules of your own."""

from mesa_models.viz.foraging import foraging_page
from mesa_models.viz.punishment import punishment_page

__all__ = ["foraging_page", "punishment_page"]
