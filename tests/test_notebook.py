"""The notebook's own assertions check the papers' claims."""

import json

import pytest
from support import ROOT

NOTEBOOK = ROOT / "examples" / "papers.ipynb"


def test_no_output_is_stored():
    assert not any(cell.get("outputs") for cell in json.loads(NOTEBOOK.read_bytes())["cells"])


@pytest.mark.long
def test_it_runs_in_a_fresh_kernel_and_shows_its_figures(folder):
    import nbclient
    import nbformat

    notebook = nbformat.read(NOTEBOOK, as_version=4)
    nbclient.execute(notebook, timeout=300)
    shown = {
        cell.source.splitlines()[-1]: output["data"]
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if "data" in output
    }
    figures = [data for line, data in shown.items() if line.startswith("plots.")]
    assert len(figures) == 4 and all("image/png" in data for data in figures)
    assert "<table" in shown["estimates"]["text/html"]
    assert max(len(data["text/plain"]) for data in shown.values()) < 1500
