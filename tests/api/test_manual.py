"""The library's manual, run as written."""

import re
from pathlib import Path

import numpy as np

import wgr

ROOT = Path(__file__).parents[2]


def test_the_examples_run_and_predict_new_people(monkeypatch):
    monkeypatch.chdir(ROOT)
    page, names = Path("docs/python.md").read_text(encoding="utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    truth = names["table"]["genetic"].to_numpy()[3000:]
    assert isinstance(names["model"], wgr.Model)
    for predictions in (names["predictions"], names["model"].predict(names["new"])):
        assert np.corrcoef(predictions["genetic"], truth)[0, 1] > 0.75
    assert np.corrcoef(names["risks"], truth)[0, 1] > 0.6
