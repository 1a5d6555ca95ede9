"""`wgr gwas`."""

from wgr.settings.gwas import Association
from wgr.settings.inputs import DeviceJob, GenotypeFiles, TraitFiles


def gwas(
    *,
    genotypes: GenotypeFiles = GenotypeFiles(),
    phenotypes: TraitFiles = TraitFiles(),
    tests: Association = Association(),
    job: DeviceJob = DeviceJob(),
) -> None:
    """Test each variant against one trait, or several: --trait A,B."""
    from wgr.api import gwas as api
    from wgr.cli.job import running
    from wgr.io.inputs import load_cohort, load_traits

    with running("gwas", job, genotypes, phenotypes, tests) as output:
        cohort = load_cohort(genotypes)
        traits = load_traits(
            cohort.samples, phenotypes, weights=tests.weights, repeated=tests.repeated
        )
        result = api.gwas(cohort, traits, allelic=tests.allelic)
        result.write(output.staging, report=tests.report)
    print(result)
