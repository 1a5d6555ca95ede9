import pytest

import wgr


@pytest.fixture(scope="session")
def study():
    """A cohort, and its phenotypes indexed by id."""
    made = wgr.simulate(samples=500, variants=300, h2=0.6, causal=0.03, seed=1)
    return made.cohort, made.phenotypes.set_index(["FID", "IID"])
