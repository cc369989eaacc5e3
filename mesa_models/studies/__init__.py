"""The papers' experiments and our own, each with its design, its figure and its claims."""

from mesa_models.studies.catalogue import STUDIES
from mesa_models.studies.reproduction import reproduce

__all__ = ["STUDIES", "reproduce"]
