"""Each notebook is stored without outputs, runs on the sample data, and draws its figures."""

from pathlib import Path

import pytest

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
FOLDER = Path(__file__).parents[2] / "notebooks"
CLAIMS = {
    "1-train-and-apply": """
assert fit.summary["converged"]
assert 0.35 < evaluation.summary["scores"]["genetic"]["score_adds"]["r2"]["value"] < 0.5
""",
    "2-forecast-the-plateau": """
assert 0.45 < study.curve.at(50_000).r2 < 0.55
assert math.isfinite(study.curve.n_for(0.47))
""",
    "3-shrinkage-against-selection": """
r2 = comparison.accuracy.pivot(index="p", columns="model", values="r2")
assert (r2.loc[200, ["brr", "score"]] > r2.loc[4000, ["brr", "score"]]).all()
assert r2["bayesb"].idxmax() == 4000
""",
}


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_what_it_says(path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    notebook.cells.append(nbformat.v4.new_code_cell(CLAIMS[path.stem]))
    nbclient.execute(notebook, cwd=FOLDER)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
