"""The foraging app: `solara run mesa_models/foraging_viz.py`."""

from mesa_models.viz import foraging_page

Page = foraging_page()
