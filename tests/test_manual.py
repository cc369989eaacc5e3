"""The manual and the notebooks stay true."""

import ast
import importlib
import os
import re
import shlex
import shutil
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import mesa_models
from mesa_models.punishment.population import MoranModel
from tests.helpers import ROOT, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODELS = {name: getattr(mesa_models, name) for name in mesa_models.__all__ if name.endswith("Model")}
LAYERS = [{"core"}, {"foraging", "punishment"}, {"sweeps"}, {"plots"}, {"studies"}, {"cli", "viz"}]


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", read(page), re.M | re.S)


def parameter_table(heading):
    """The rows of "Model", or for "Model - Other" those that the other does not have."""
    first, *others = (
        (MODELS | {"MoranModel": MoranModel})[name].Parameters.describe() for name in heading.split(" - ")
    )
    known = {row for other in others for row in other.itertuples(index=False)}
    rows = [
        f"| `{r.parameter}` | {r.default} | {r.allowed} | {r.meaning} |"
        for r in first.itertuples(index=False)
        if r not in known
    ]
    return "\n".join(["| Parameter | Default | Allowed | Meaning |", "|---|---|---|---|", *rows])


def test_the_parameter_tables_are_those_of_the_code():
    tables = [
        found for page in PAGES for found in re.findall(r"<!-- parameters: (.*?) -->\n(.*?)\n\n", read(page), re.S)
    ]
    assert {heading.split(" - ")[0] for heading, _ in tables} >= MODELS.keys()
    for heading, table in tables:
        assert table == parameter_table(heading)


def test_every_foraging_column_is_described():
    model = mesa_models.ForagingModel
    assert [
        name for name in (*model.columns, *model.agent_columns) if f"`{name}`" not in read(ROOT / "docs/foraging.md")
    ] == []


def test_the_api_page_lists_what_is_exported():
    listed = re.findall(r"^\| `(mesa_models[\w.]*)` \| (.*) \|$", read(ROOT / "docs/api.md"), re.M)
    assert len(listed) > 5
    for name, cell in listed:
        module, names = importlib.import_module(name), set(re.findall(r"`(\w+)`", cell))
        assert names == set(module.__all__) if hasattr(module, "__all__") else names <= vars(module).keys()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        assert (page.parent / path).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(page.parent / path if path else page), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_imports_point_one_way():
    for level, layer in enumerate(LAYERS):
        for package in layer:
            trees = (ast.parse(read(path)) for path in (ROOT / "mesa_models" / package).rglob("*.py"))
            modules = {node.module for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
            used = {module.split(".")[1] for module in modules if module.startswith("mesa_models.")}
            assert used <= {package}.union(*LAYERS[:level])


@pytest.mark.parametrize("package", ["core", "foraging"])
def test_no_modules_import_each_other_in_a_circle(package):
    needs = {}
    for path in (ROOT / "mesa_models" / package).glob("[!_]*.py"):
        imports = [node for node in ast.walk(ast.parse(read(path))) if isinstance(node, ast.ImportFrom)]
        names = (f"{node.module}.{name.name}".split(".") for node in imports for name in node.names)
        needs[path.stem] = {parts[2] for parts in names if parts[:2] == ["mesa_models", package]}
    assert set(TopologicalSorter(needs).static_order()) == needs.keys()


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    python("-c", "\n".join(blocks(page, "python")), cwd=tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES[1:] if blocks(page, "sh")], ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path):
    shutil.copytree(ROOT / "analysis", tmp_path / "analysis")
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert program == "mesa-models"
        python(ROOT / "run_batch.py", *arguments, cwd=tmp_path)


@pytest.mark.notebook
@pytest.mark.parametrize("path", sorted((ROOT / "analysis").glob("*.ipynb")), ids=lambda path: path.name)
def test_the_notebooks_run_and_show_their_figures(path, tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    notebook = nbclient.execute(nbformat.read(path, as_version=4), cwd=tmp_path, timeout=600)
    for cell in notebook.cells:
        if cell.cell_type == "code" and cell.source.splitlines()[-1].startswith("plot_"):
            assert "image/png" in cell.outputs[-1]["data"]
