"""The papers' experiments, each with its design, its figure and its claims."""

from mesa_models.studies.catalogue import STUDIES
from mesa_models.studies.report import reproduce

__all__ = ["STUDIES", "reproduce"]
