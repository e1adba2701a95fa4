import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_the_notebook_runs_and_shows_its_figures(path, tmp_path, monkeypatch, request):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in code), "store notebooks without their outputs"
    if any(re.search("colon|golub|top-genes", cell.source) for cell in code):
        upstream = request.getfixturevalue("reference_data") / "upstream"
        monkeypatch.setenv("SIMSTUDY_DATA", str(upstream))
    for cell in code:
        cell.source = re.sub(r"(?m)^REPLICATES = \d+$", "REPLICATES = 2", cell.source)

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    for cell in code:
        if ".plot" in cell.source:
            assert sum("image/png" in output.get("data", {}) for output in cell.outputs) == 1
