"""The `wgr` command. Each subcommand is imported only when it is called."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Group

from wgr import __version__
from wgr.cli.console import talking
from wgr.runtime.errors import InputError

_COMMANDS = {
    "Start here": {
        "demo": "Run the main job on a simulated cohort.",
        "run": "Train a predictor, test it, and forecast what more samples will buy.",
    },
    "Train and apply": {
        "fit": "Fit one Bayesian whole-genome regression.",
        "predict": "Score a cohort with a saved model or published weights.",
        "evaluate": "Measure the accuracy of predictions.",
        "cv": "Cross-validate models and plain scores.",
        "heritability": "Estimate genomic heritability.",
    },
    "Prepare": {
        "qc": "Filter samples and variants; find relatives and principal components.",
        "gwas": "Test each variant against one or more traits.",
        "select": "Choose variants by p-value and linkage disequilibrium.",
        "simulate": "Make a cohort with a known truth.",
        "convert": "Turn pgen, BGEN or VCF into a bed fileset.",
    },
    "Forecast": {
        "curve": "Fit learning curves to a table of sample sizes and accuracies.",
        "project": "Project accuracy from theory, without data.",
    },
}
_DATA = "--bfile cohort --pheno pheno.tsv --trait height"
_EXAMPLES = {
    "demo": "--out demo",
    "run": f"{_DATA} --covar-names age,sex --out study",
    "fit": f"{_DATA} --model bayesr --out fit",
    "predict": "--bfile others --model fit/model --out scored",
    "evaluate": "--predictions scored/predictions.tsv --pheno others.tsv --trait height",
    "cv": f"{_DATA} --top 500,5000,all --group family",
    "heritability": f"{_DATA} --maf-sets 0.05,0.2",
    "qc": "--bfile cohort --maf 0.01 --pcs 10 --out qc",
    "gwas": f"{_DATA} --covar qc/pcs.tsv --out gwas",
    "select": "--bfile cohort --gwas gwas/gwas.tsv --top 10000 --strategy top-p-LD2",
    "simulate": "--samples 20000 --variants 10000 --out sim",
    "convert": "chr1.bgen chr2.bgen --min-quality 0.8 --out converted",
    "curve": "--points points.tsv --h2 0.5",
    "project": "score --markers 100000 --h2 0.3 --pi0 0.95 --n 200000",
}


def _application() -> App:
    app = App(
        name="wgr",
        help="Bayesian whole-genome regression.",
        version=__version__,
        help_format="plaintext",
    )
    for title, commands in _COMMANDS.items():
        group = Group.create_ordered(title)
        for place, (name, summary) in enumerate(commands.items()):
            path = f"wgr.cli.{name}:{name}"
            text = f"{summary}\n\nExample: wgr {name} {_EXAMPLES[name]}"
            app.command(path, name=name, help=text, group=group, sort_key=place)
    return app


def _explain(mistake: Exception) -> str:
    from wgr.settings.base import ValidationError, describe_mistakes

    cause = mistake.__cause__
    return describe_mistakes(cause) if isinstance(cause, ValidationError) else str(mistake)


def _tune_process() -> None:
    """Spare a command the work that only a long-lived, shared interpreter needs."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its own threads would spin, and never be used.
    gc.set_threshold(20_000)  # Imports make half a million objects, and no garbage.
    atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for a user's mistake."""
    if arguments is None:
        _tune_process()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        command, bound, _ = _application().parse_args(
            arguments, exit_on_error=False, print_error=False
        )
        with talking():
            command(*bound.args, **bound.kwargs)
    except (InputError, CycloptsError, OSError) as mistake:
        print(f"wgr: {_explain(mistake)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("wgr: interrupted.", file=sys.stderr)
        return 130
    return 0
