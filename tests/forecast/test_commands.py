"""`wgr curve` and `wgr project` as a user calls them."""

import json

import numpy as np
import pandas as pd
import pytest

from wgr.api.curve import curve
from wgr.cli import main

N = 1000 * 2 ** np.arange(5)
SCORE = "project score --markers 1e5 --h2 0.3"
MIXTURE = "project mixture --counts 1000 --mean-effects"
JOINT = "project joint --markers 1000 --h2 0.5"


def printed_json(command, capsys):
    assert main([*command.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_score_of_every_marker_is_daetwylers_formula(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = printed_json(f"{SCORE} --pi0 0.9 --p-threshold 1 --n 200000", capsys)
    assert found["r2"] == pytest.approx(0.3 * 0.6 / 1.6)
    assert not list(tmp_path.iterdir())


def test_unreachable_target_is_strict_json(capsys):
    found = printed_json(
        f"{SCORE} --prevalence 0.1 --cases 10 --controls 20 --target-auc 0.9", capsys
    )
    assert (found["reachable"], found["cases_needed"]) == (False, None)


@pytest.mark.parametrize(
    "command", [f"{SCORE} --prevalence 0.1 --env-r2 0.05", f"{MIXTURE} 3e-4", f"{JOINT} --pi0 0.9"]
)
def test_range_gives_a_rising_table_and_a_plot(command, tmp_path, capsys):
    found = printed_json(f"{command} --n-range 1000,1000000 --out {tmp_path / 'out'}", capsys)
    table = pd.read_csv(tmp_path / "out/projection.tsv", sep="\t")
    assert table["r2"].tolist() == pytest.approx([row["r2"] for row in found["table"]])
    assert table["r2"].is_monotonic_increasing and table["r2"].max() < found["r2_limit"]
    assert (tmp_path / "out/figures/projection.png").exists()


def test_mixture_is_fitted_to_a_file_of_discoveries_in_trait_units(tmp_path, capsys):
    rng = np.random.default_rng(0)
    beta = np.sqrt(rng.exponential(1e-4, 3000)) + rng.normal(0, 2e5**-0.5, 3000)
    hits = beta[np.abs(beta) * 2e5**0.5 > 5.452]
    table = pd.DataFrame({"BETA": 7 * hits / np.sqrt(0.32), "effect_allele_frequency": 0.2})
    table.to_csv(tmp_path / "hits.csv", index=False)
    command = f"project mixture --discoveries {tmp_path / 'hits.csv'} --discovery-n 2e5 --n 1e6"
    assert printed_json(f"{command} --trait-sd 7", capsys)["h2"] == pytest.approx(0.3, rel=0.1)
    assert printed_json(f"{command} --trait-sd 7 --h2 0.5", capsys)["h2"] == pytest.approx(0.5)
    assert main(command.split()) == 2
    assert "--trait-sd" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (SCORE, "Give a sample size"),
        (f"{SCORE} --n 10 --env-r2 0.9", "is impossible when h2 is 0.3"),
        (f"{SCORE} --cases 10 --controls 10", "--cases needs --prevalence"),
        (f"{SCORE} --n 10 --rho 0.3", "--rho needs --env-r2"),
        (f"{SCORE} --n 10 --covariance 0.9", "correlation above 1"),
        (f"{SCORE} --n 10 --pi0 0.9999999", "less than one causal marker"),
        (f"{SCORE} --n nan", "greater than or equal to 1"),
        (f"{MIXTURE} 0.01 --n 10", "10 times the trait's variance"),
        (f"{MIXTURE} 1e-4 --n 10 --markers 10", "1,000 causal markers"),
        (f"{MIXTURE} 1e-4 --cases 9 --controls 9 --h2 0.3", "log odds ratios"),
        ("project mixture --n 10", "one of --counts"),
        (f"{JOINT} --n 10 --segments 2000", "cannot exceed --markers"),
        (f"{JOINT} --n 10 --fractions 0.1,0.2 --shares 0.5,0.2", "add up to 0.7"),
    ],
)
def test_impossible_parameters_name_the_conflict(command, message, capsys):
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err


def test_curve_fits_each_series_of_a_points_table(tmp_path):
    parts = [
        pd.DataFrame(
            {"design": design, "model": "$x<b>", "strategy": "top", "p": p, "n": N}
        ).assign(replicate=replicate, r2=a * np.sqrt(N / (N + 3000)) + shift)
        for design, p, a in [("fixed", 500, 0.2), ("fixed", 5000, 0.3), ("reselect", None, 0.35)]
        for replicate, shift in enumerate([-0.01, 0.01])
    ]
    pd.concat(parts).to_csv(tmp_path / "points.tsv", sep="\t", index=False)
    command = f"curve --points {tmp_path / 'points.tsv'} --h2 0.5 --at 50000 --out {tmp_path / 'o'}"
    assert main(command.split()) == 0
    forecast = pd.read_csv(tmp_path / "o/forecast.tsv", sep="\t")
    assert forecast.columns[:10].tolist() == (
        ["design", "model", "strategy", "p", "curve", "n", "r2", "low", "high", "status"]
    )
    assert {32000, 50000, 64000} <= set(forecast["n"])
    plateaus = forecast[np.isinf(forecast["n"])]
    assert plateaus["r2"].tolist() == pytest.approx([0.2, 0.3, 0.35, 0.5], rel=1e-3)
    assert "<b>" not in (tmp_path / "o/report.html").read_text(encoding="utf-8")


def test_points_are_read_below_a_row_of_group_names_and_in_any_case(tmp_path, capsys):
    (tmp_path / "p.csv").write_text("Study,Size,Result\nDesign,N,R2\nFixed,100,.1\nfixed,400,.2\n")
    assert main(["curve", "--points", str(tmp_path / "p.csv"), "--out", str(tmp_path / "o")]) == 0
    assert "Doubling to 800, with the same variants" in capsys.readouterr().out


def test_curve_of_a_disease_gives_the_auc_of_simulated_people():
    rng = np.random.default_rng(0)
    score = rng.normal(0, np.sqrt(0.2), 400_000)
    cases = score + rng.normal(0, np.sqrt(0.8), score.size) > 1.2816
    r2 = np.corrcoef(score, cases)[0, 1] ** 2 * np.sqrt(N / (N + 2000) * 18 / 16)
    rows = curve(pd.DataFrame({"n": N, "r2": r2}), design="fixed", prevalence=0.1, case_share=0.1)
    last = rows.forecast.set_index("n").loc[16000]
    ranks = np.searchsorted(np.sort(score[~cases]), score[cases]) / (~cases).sum()
    assert [last["liability_r2"], last["auc"]] == pytest.approx([0.2, ranks.mean()], abs=0.006)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n,r2\n100,12\n200,15\n", "line 2, column r2"),
        ("n,r2\n100,0.1\n200,NA\n", "line 3, column r2"),
        ("size,r2\n100,0.1\n", "needs a column named n"),
        ("n,r2\n100,0.1\n100,0.2\n", "two sample sizes"),
        ("n,r2,design\n100,0.1,nested\n", "fixed or reselect"),
    ],
)
def test_unusable_points_are_refused(text, message, tmp_path, capsys):
    (tmp_path / "points.csv").write_text(text)
    assert (
        main(["curve", "--points", str(tmp_path / "points.csv"), "--out", str(tmp_path / "o")]) == 2
    )
    assert message in capsys.readouterr().err
