"""The pictures of an evolving population."""

import textwrap

from mesa_models.plots import style
from mesa_models.punishment.population import MoranModel
from mesa_models.viz import charts
from mesa_models.viz.playback import Playback

CHART_SIZE = (560, 160)
SIDE, MARGIN = 450, 90
GENE_COLOURS = {
    "always_steal": style.ORANGE,
    "always_punish": style.BLUE,
    "punish_theft": style.BLUE,
    "punish_anything": style.SKY,
    "steal_after_punishment": style.SKY,
    "flexible_steal": style.GREEN,
    "flexible_punish": style.GREEN,
    "never_steal": style.BLACK,
    "never_punish": style.BLACK,
    "steal_unless_punished": style.PINK,
    "punish_non_theft": style.PINK,
}
RATE_COLOURS = {"theft_rate": style.ORANGE, "punishment_rate": style.BLUE}


class EvolutionPlayback(Playback):
    model: MoranModel

    def prepare(self) -> None:
        genes = [name for name in self.model.columns if name in GENE_COLOURS]
        self.thief_genes, self.victim_genes = genes[: len(genes) // 2], genes[len(genes) // 2 :]

    def draw(self) -> None:
        self._draw_genotypes()
        self._draw_charts()

    def _draw_genotypes(self) -> None:
        """A disc for each genotype, with an area in proportion to its agents."""
        model, n = self.model, len(self.thief_genes)
        cell, parts = (SIDE - MARGIN) / n, []
        middles = [MARGIN + (i + 0.5) * cell for i in range(n)]
        for middle, thief, victim in zip(middles, self.thief_genes, self.victim_genes, strict=True):
            for i, line in enumerate(textwrap.wrap(style.words(thief), 12)):
                parts.append(charts.text(MARGIN - 6, middle - 50 + 14 * i, line, "end"))
            for i, line in enumerate(textwrap.wrap(style.words(victim), 9)):
                parts.append(charts.text(middle, 16 + 14 * i, line, "middle"))
        for genotype, count in enumerate(model.population.counts.tolist()):
            x, y = middles[genotype % n], middles[genotype // n] - 50
            radius = 0.48 * cell * (count / model.population_size) ** 0.5
            square = f'x="{x - cell / 2:.0f}" y="{y - cell / 2:.0f}" width="{cell - 2:.0f}" height="{cell - 2:.0f}"'
            parts.append(f'<rect {square} fill="#f2f2f2"/>')
            parts.append(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{radius:.1f}" fill="{style.SKY}"/>')
            parts.append(charts.text(x, y + 5, count or "", "middle", 'font-size="15"'))
        self.genotypes = charts.Picture((SIDE, SIDE - 50), "".join(parts))
        self.status = f"Generation {model.generation:,} of {model.duration:,}"

    def _draw_charts(self) -> None:
        rows, drawn = self.model.datacollector.model_vars, []
        for name, title, colours in (
            ("thieves", "Share of each way to steal", {gene: GENE_COLOURS[gene] for gene in self.thief_genes}),
            ("victims", "Share of each way to punish", {gene: GENE_COLOURS[gene] for gene in self.victim_genes}),
            ("rates", "Share of rounds, by generation", RATE_COLOURS),
        ):
            lines = {colour: rows[column] for column, colour in colours.items()}
            drawn.append(
                (charts.line_chart(CHART_SIZE, rows["generation"], lines, (0, 1)).picture(), name, title, colours)
            )
        self.charts = drawn
