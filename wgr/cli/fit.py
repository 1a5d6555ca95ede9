"""`wgr fit`, and the options that `wgr heritability` shares with it."""

from collections.abc import Callable
from typing import Annotated

from cyclopts import Parameter

from wgr.settings.base import heading
from wgr.settings.fit import Hyperpriors, Records, Sampling, Sets
from wgr.settings.inputs import DeviceJob, GenotypeFiles, TraitFiles
from wgr.settings.priors import PriorName


def fitting_command(name: str) -> Callable[..., None]:
    """The command for the library function `name`, which takes the arguments of `wgr.fit`."""

    def command(
        *,
        genotypes: GenotypeFiles = GenotypeFiles(),
        files: TraitFiles = TraitFiles(),
        model: Annotated[
            PriorName, Parameter(group=heading("Model"), help="The effects' prior.")
        ] = "bayesb",
        hyperpriors: Hyperpriors = Hyperpriors(),
        sets: Sets = Sets(),
        records: Records = Records(),
        sampling: Sampling = Sampling(),
        job: DeviceJob = DeviceJob(),
    ) -> None:
        import shutil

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
                prevalence=records.prevalence,
                priors=priors.defaults,
                residual_prior=priors.residual,
                random_prior=priors.random,
                seed=job.seed,
                checkpoints=checkpoints,
                **dict(sets),
                **dict(sampling),
            )
            result.write(output.staging)
        shutil.rmtree(checkpoints, ignore_errors=True)
        print(f"{result}\nResults are in {job.out}.")

    return command


fit = fitting_command("fit")
