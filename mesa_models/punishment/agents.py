"""The agents of a Moran population."""

from typing import TYPE_CHECKING, Any

import mesa

from mesa_models.core.parameters import ParameterError

if TYPE_CHECKING:
    from mesa_models.punishment.population import MoranModel


class Player(mesa.Agent):
    """A seat in the population. Each birth replaces the genotype of one seat's occupant.

    A gene is a strategy's name in `StrategyModel`, and a reward bias in the other models.
    """

    def __init__(self, model: "MoranModel", genotype: tuple[Any, Any] | None = None) -> None:
        """Add a seat, with this (thief gene, victim gene) or else that of a random agent."""
        self.seat: int | None = model.add_seat(self, genotype)
        super().__init__(model)

    @property
    def genotype(self) -> tuple[Any, Any]:
        if self.seat is None:
            return self._last_genotype
        return self.model.genes_of(self.model.population.seats.item(self.seat))

    @genotype.setter
    def genotype(self, genes: tuple[Any, Any]) -> None:
        if self.seat is None:
            raise ParameterError(f"agent {self.unique_id} has been removed")
        self.model.reseat(self.seat, genes)

    @property
    def thief_gene(self) -> Any:
        return self.genotype[0]

    @thief_gene.setter
    def thief_gene(self, gene: Any) -> None:
        self.genotype = gene, self.victim_gene

    @property
    def victim_gene(self) -> Any:
        return self.genotype[1]

    @victim_gene.setter
    def victim_gene(self, gene: Any) -> None:
        self.genotype = self.thief_gene, gene

    def remove(self) -> None:
        """Take the seat away, so that the population shrinks."""
        if self.seat is not None:
            self._last_genotype: tuple[Any, Any] = self.genotype
            self.model.remove_seat(self.seat)
            self.seat = None
            super().remove()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.unique_id}: {self.thief_gene}, {self.victim_gene}>"
