"""`wgr evaluate`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wgr.runtime.errors import InputError
from wgr.settings.base import heading
from wgr.settings.evaluate import Evaluating
from wgr.settings.inputs import Job, TraitFiles


def evaluate(
    *,
    predictions: Annotated[
        Path,
        Parameter(
            group=heading("Evaluation"), help="Table of ids and scores, such as predictions.tsv."
        ),
    ],
    files: TraitFiles = TraitFiles(),
    settings: Evaluating = Evaluating(),
    job: Job = Job(),
) -> None:
    """Measure the accuracy of predictions, and what they add to covariates."""
    from wgr.api import evaluate as api
    from wgr.cli.job import running
    from wgr.io.inputs import load_trait
    from wgr.io.people import PeopleFile
    from wgr.io.tables import cell_error, parse_numbers

    if files.pheno is None:
        raise InputError("Give the phenotypes to evaluate against, with --pheno and --trait.")
    with running("evaluate", job, predictions, files, settings) as output:
        file = PeopleFile.open(predictions, prefix="SCORE")
        chosen = api.choose_columns(file.columns, settings.columns).values()
        names = list(dict.fromkeys(name for own in chosen for name in own.values()))
        text = file.read(names).drop_duplicates()
        if text.empty:
            raise InputError(f"{predictions} has no rows.")
        if (again := text.duplicated(file.ids).to_numpy()).any():
            problem = "comes again with other values. Give one row a person."
            raise cell_error(text, "IID", int(again.argmax()), problem)
        advice = "If the column is not a score, name those that are in --columns."
        table = text.assign(**{name: parse_numbers(text, name, advice) for name in names})
        trait = load_trait(
            table[file.ids].reset_index(drop=True),
            files,
            factors=[settings.by] if settings.by else [],
            repeated=settings.repeated,
        )
        result = api.evaluate(table, trait, seed=job.seed, **dict(settings))
        result.write(output.staging)
    print(result)
