import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import ndtri

from wgr.study.ascertainment import population_h2


@pytest.mark.parametrize(
    ("prevalence", "case_share", "h2"), [(0.01, 0.5, 0.7), (0.1, 0.4, 0.4), (0.3, 0.1, 0.5)]
)
def test_the_population_heritability_comes_back_from_a_probit_fit(prevalence, case_share, h2):
    rng, n = np.random.default_rng(0), 40_000
    genetic = rng.normal(0, np.sqrt(h2), 2_500_000)
    case = genetic + rng.normal(0, np.sqrt(1 - h2), genetic.size) > -ndtri(prevalence)
    n_cases = int(case_share * n)
    rows = np.append(np.flatnonzero(case)[:n_cases], np.flatnonzero(~case)[: n - n_cases])
    slope = sm.Probit(case[rows] * 1.0, sm.add_constant(genetic[rows])).fit(disp=0).params[1]
    variance = slope**2 * genetic[rows].var()
    found = population_h2(variance / (1 + variance), prevalence, case_share)
    assert found == pytest.approx(h2, abs=0.02)


def test_a_random_sample_needs_no_correction():
    h2 = np.linspace(0, 1, 11)
    np.testing.assert_allclose(population_h2(h2, 0.05, 0.05), h2, atol=1e-4)
