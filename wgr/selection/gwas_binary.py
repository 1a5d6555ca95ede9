"""Single-variant tests of a case/control trait: logistic regression, and the allelic test."""

import logging

import numpy as np
from scipy.special import expit

from wgr.genotypes.cohort import Cohort
from wgr.genotypes.dense import dense_columns
from wgr.genotypes.packed import PackedMatrix
from wgr.io.trait import Trait
from wgr.regression.basis import Basis
from wgr.regression.linear import adjust
from wgr.regression.logistic import maximise_likelihood
from wgr.runtime.arrays import Array, Floats, Integers
from wgr.runtime.errors import InputError
from wgr.runtime.threads import slices, stop_if_cancelled
from wgr.selection.gwas_estimates import Estimates, Scan
from wgr.selection.gwas_newton import FIRTH, fit_each

log = logging.getLogger(__name__)

_TILE = 512
_CALLS_AT_ONCE = 2**20
_CERTAIN = 1e-9
_ALLELES_OF_GENOTYPE = np.array([[0, 2], [1, 1], [2, 0], [0, 0]])


def allelic_scan(cohort: Cohort, trait: Trait) -> Scan:
    """Pearson's test of allele counts in cases and controls, with the log odds ratio."""
    cases = cohort[trait.values == 1]

    def run(matrix: PackedMatrix, batch: slice) -> Estimates:
        cells = _genotype_tables(matrix, cases, batch) @ _ALLELES_OF_GENOTYPE * 1.0
        margins = cells.sum(axis=1).prod(axis=1) * cells.sum(axis=2).prod(axis=1)
        excess = cells[:, 1, 0] * cells[:, 0, 1] - cells[:, 1, 1] * cells[:, 0, 0]
        statistics = excess * np.sqrt(cells.sum(axis=(1, 2)) / np.maximum(margins, 1))
        cells[(cells == 0).any(axis=(1, 2))] += 0.5  # Haldane's correction keeps the ratio finite.
        odds = cells[:, :, 0] / cells[:, :, 1]
        beta = np.where(margins > 0, np.log(odds[:, 1] / odds[:, 0]), 0)
        errors = np.sqrt((1 / cells).sum(axis=(1, 2)))
        return Estimates(beta, errors, statistics, np.zeros(len(beta), np.int64))

    return Scan(run, np.inf)


def logistic_scan(cohort: Cohort, trait: Trait, design: Floats) -> Scan:
    """Maximum likelihood for each variant, or Firth's penalised fit where that has no maximum."""
    if design.shape[1] == 1:
        return _scan_of_tables(cohort, trait)
    basis, _, _ = adjust(design, trait.values, name=trait.name)
    log_odds = basis.vectors @ maximise_likelihood(basis.vectors, trait.values)[0]
    signs = 2 * trait.values - 1
    # Their coefficient is infinite in a level without cases, say, and they inform on nothing else.
    informative = expit(-signs * log_odds) > _CERTAIN
    if not informative.any():
        raise InputError(
            f"The covariates tell every case of {trait.name} from every control, which leaves "
            "nothing to test. Drop the covariate that gives the answer away."
        )
    if n_certain := np.count_nonzero(~informative):
        log.warning("The covariates alone settle %s for %d samples.", trait.name, n_certain)
    weights = (expit(log_odds) * expit(-log_odds))[informative]
    own = Basis.of(design[informative], np.maximum(weights, _CERTAIN)).vectors
    covariates = np.zeros((own.shape[1], len(trait)))
    covariates[:, informative] = own.T
    fixed, counts = _by_tile(covariates, np.array([log_odds, signs])), _tiles(informative[None])

    cases = cohort[trait.values == 1]

    def run(matrix: PackedMatrix, batch: slice) -> Estimates:
        copies, parts = matrix.centred_at(matrix.counts.means), []
        tables = _genotype_tables(matrix, cases, batch)
        for variants in slices(matrix.shape[1], max(_CALLS_AT_ONCE // len(trait), 1)):
            stop_if_cancelled()
            columns = _tiles(dense_columns(copies, variants))
            parts.append(_fit(fixed, columns, counts, tables[variants]))
        return Estimates(*map(np.concatenate, zip(*parts, strict=True)))

    return Scan(run, np.inf)


def _scan_of_tables(cohort: Cohort, trait: Trait) -> Scan:
    """Without covariates there are only eight kinds of people, so fit one record for each."""
    cases, share = cohort[trait.values == 1], trait.values.mean()
    intercept = np.full((1, 8), (len(trait) * share * (1 - share)) ** -0.5)
    records = np.array([np.full(8, np.log(share / (1 - share))), np.repeat([-1, 1], 4)])
    fixed = _by_tile(intercept, records)

    def run(matrix: PackedMatrix, batch: slice) -> Estimates:
        copies = (np.arange(4) - matrix.counts.means[:, None]) * [1, 1, 1, 0]
        tables = _genotype_tables(matrix, cases, batch)
        return _fit(fixed, _tiles(np.tile(copies, 2)), _tiles(tables.reshape(-1, 8)), tables)

    return Scan(run, np.inf)


def _genotype_tables(matrix: PackedMatrix, cases: Cohort, batch: slice) -> Integers:
    """(n_variants, 2, 4): the genotype counts of controls, then of cases."""
    of_cases = cases.calls(batch).counts.table
    return np.stack([matrix.counts.table - of_cases, of_cases], axis=1)


def _fit(fixed: list[Floats], columns: Floats, counts: Floats, tables: Integers) -> Estimates:
    # If only cases or only controls carry an allele, imputed calls alone would set its odds ratio.
    one_sided = (tables @ _ALLELES_OF_GENOTYPE == 0).any(axis=(1, 2))
    out, notes = np.full((len(columns), 2), np.nan), np.where(one_sided, FIRTH, 0)
    fit_each(fixed[0], fixed[1], columns, counts, out, notes)
    with np.errstate(all="ignore"):
        return Estimates(out[:, 0], out[:, 1], out[:, 0] / out[:, 1], notes)


def _tiles(rows: Array) -> Floats:
    """(n_rows, n_tiles, tile) float32, padded with zeros to whole vector instructions."""
    n_rows, n = rows.shape
    n_tiles = -(-n // _TILE)
    tiled = np.zeros((n_rows, n_tiles, n if n <= 8 else 32 * -(-n // (32 * n_tiles))), np.float32)
    tiled.reshape(n_rows, -1)[:, :n] = rows
    return tiled


def _by_tile(*tables: Floats) -> list[Floats]:
    return [np.ascontiguousarray(_tiles(rows).transpose(1, 0, 2)) for rows in tables]
