"""A model's attributes that are views of its layers. A plain copy of one would no longer be the layer."""

from typing import Any, NamedTuple

import numpy as np

from mesa_models.core.parameters import ParameterError
from mesa_models.foraging.base import ColonyModel


class Alias(NamedTuple):
    layer: str


def by_name(model: ColonyModel, attributes: dict[str, Any]) -> dict[str, Any]:
    """The attributes, with an `Alias` for each that is a layer's array."""
    found, layers = dict(attributes), model.colony.ground.layers
    for name, value in attributes.items():
        for layer, values in layers.items() if isinstance(value, np.ndarray) else ():
            if value is values:
                found[name] = Alias(layer)
            elif np.may_share_memory(value, values):
                raise ParameterError(f"in a copy, {name} would no longer be part of the world; make it a property")
    return found


def restore(model: ColonyModel) -> None:
    for name, value in vars(model).items():
        if isinstance(value, Alias):
            model.__dict__[name] = model.colony.ground.layers[value.layer]
