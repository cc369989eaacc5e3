"""The punishment app: `solara run mesa_models/punishment_viz.py`."""

from mesa_models.viz import punishment_page

Page = punishment_page()
