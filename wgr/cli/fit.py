"""`wgr fit`, and the options that `wgr heritability` shares with it."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from wgr.settings.fit import Hyperpriors, Records, Sampling, Sets
from wgr.settings.inputs import GenotypeFiles, Job, TraitFiles
from wgr.settings.priors import PriorName

if TYPE_CHECKING:
    from wgr.genotypes.cohort import Cohort
    from wgr.io.trait import Trait

log = logging.getLogger(__name__)


def fitting_command(name: str) -> Callable[..., None]:
    """The command for the library function `name`, which takes the arguments of `wgr.fit`."""

    def command(
        *,
        genotypes: GenotypeFiles = GenotypeFiles(),
        files: TraitFiles = TraitFiles(),
        model: Annotated[
            PriorName, Parameter(group="Model", help="The effects' prior.")
        ] = "bayesb",
        hyperpriors: Hyperpriors = Hyperpriors(),
        sets: Sets = Sets(),
        records: Records = Records(),
        sampling: Sampling = Sampling(),
        job: Job = Job(),
    ) -> None:
        import shutil
        from dataclasses import replace

        import wgr
        from wgr.cli.job import running
        from wgr.io.inputs import load_cohort, load_trait

        (priors,) = hyperpriors.for_models([model])
        settings = (genotypes, files, model, hyperpriors, sets, records, sampling)
        with running(name, job, *settings) as output:
            cohort, checkpoints = load_cohort(genotypes), output.work / name
            trait = load_trait(cohort.samples, files, **records.columns())
            result = getattr(wgr, name)(
                cohort,
                trait,
                prior=priors.markers,
                sets=_labels(cohort, trait, sets),
                prevalence=records.prevalence,
                priors=priors.defaults,
                residual_prior=priors.residual,
                random_prior=priors.random,
                seed=job.seed,
                checkpoints=checkpoints,
                **dict(sampling),
            )
            if sets.rank_sets:
                log.warning(_RANK_CAUTION)
                result = replace(result, cautions=(_RANK_CAUTION,))
            result.write(output.staging)
        shutil.rmtree(checkpoints, ignore_errors=True)
        print(f"{result}\nResults are in {job.out}.")

    return command


_RANK_CAUTION = (
    "The sets come from a GWAS of these same samples, which inflates the heritability and the "
    "top sets' shares. Estimate heritability without --rank-sets."
)


def _labels(cohort: "Cohort", trait: "Trait", sets: Sets) -> Any:
    from wgr.io.lists import read_sets
    from wgr.study.sets import sets_by_frequency, sets_by_rank

    if sets.rank_sets:
        from wgr.selection.gwas import associate
        from wgr.selection.top import rank_variants

        (table,) = associate(cohort, [trait])
        return sets_by_rank(rank_variants(table["neg_log_10_p_value"]), sets.rank_sets)
    if sets.maf_sets:
        return sets_by_frequency(cohort[trait.samples].counts().means / 2, sets.maf_sets)
    return read_sets(sets.sets, cohort.variants) if sets.sets else None


fit = fitting_command("fit")
