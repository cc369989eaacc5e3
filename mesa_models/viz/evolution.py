"""The pictures of an evolving population."""

from html import escape

from mesa_models.plots import style
from mesa_models.punishment import PunishmentModel, StrategyModel
from mesa_models.viz import charts
from mesa_models.viz.playback import Playback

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
PAIRS = {
    "familiar": "the familiar pair: flexible theft and rigid punishment",
    "inverted": "the inverted pair: rigid theft and flexible punishment",
}


class EvolutionPlayback(Playback):
    model: PunishmentModel | StrategyModel

    def prepare(self) -> None:
        genes = [name for name in self.model.columns if name in GENE_COLOURS]
        self.thief_genes, self.victim_genes = genes[: len(genes) // 2], genes[len(genes) // 2 :]

    def draw(self) -> None:
        self._draw_genotypes()
        self._draw_charts()
        self.status = f"Generation {self.model.generation:,} of {self.model.duration:,}"
        self.outcome = self._outcome()

    def _outcome(self) -> str:
        model = self.model
        if not model.mean_shares().any():
            return "Press ▶ to see what the run converges on. Its first tenth does not count."
        if isinstance(model, StrategyModel):
            thief, victim = map(style.words, model.genes_of(int(model.mean_shares().argmax())))
            found = "" if model.outcome == "none" else PAIRS.get(model.outcome, f"“{thief}” with “{victim}”")
        else:
            tastes = {
                "a taste for stealing": model.evolved_steal_bias,
                "a taste for revenge": model.evolved_punish_bias,
            }
            found = " and ".join(taste for taste, evolved in tastes.items() if evolved)
        if found:
            return f"The run converged on {found}." if model.finished else f"So far it has converged on {found}."
        none = "no one pair of strategies" if isinstance(model, StrategyModel) else "neither taste"
        return f"The run converged on {none}." if model.finished else f"So far it has converged on {none}."

    def _draw_genotypes(self) -> None:
        """A table with a disc for each genotype, whose area is in proportion to its agents."""
        counts = self.model.population.counts.reshape(len(self.thief_genes), -1)
        rows = ["<th></th>" + "".join(f"<th>{escape(style.words(gene))}</th>" for gene in self.victim_genes)]
        for gene, row in zip(self.thief_genes, counts.tolist(), strict=True):
            sizes = [(count / max(counts.sum(), 1)) ** 0.5 for count in row]
            cells = (f'<td><i style="scale:{s:.2f}"></i><b>{n or ""}</b></td>' for s, n in zip(sizes, row, strict=True))
            rows.append(f"<th>{escape(style.words(gene))}</th>{''.join(cells)}")
        self.genotypes = f'<table style="--rows:{len(counts)}">{"".join(f"<tr>{row}</tr>" for row in rows)}</table>'

    def _draw_charts(self) -> None:
        rows, drawn = self.model.datacollector.model_vars, []
        for name, title, colours in (
            ("thieves", "Share of each way to steal", {gene: GENE_COLOURS[gene] for gene in self.thief_genes}),
            ("victims", "Share of each way to punish", {gene: GENE_COLOURS[gene] for gene in self.victim_genes}),
            ("rates", "Share of rounds, by generation", RATE_COLOURS),
        ):
            lines = {colour: rows[column] for column, colour in colours.items()}
            drawn.append((charts.line_chart(rows["generation"], lines, (0, 1)).picture(), name, title, colours))
        self.charts = drawn
