"""Selection by single-variant tests, as a step that cross-validation repeats in each fold."""

from typing import Any, Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from wgr.api.limits import limits
from wgr.genotypes.cohort import Cohort
from wgr.genotypes.floats import DenseMatrix
from wgr.genotypes.packed import Digits
from wgr.prediction.matching import identify_variants, match_variants
from wgr.regression.fit import neg_log_10_p
from wgr.runtime.arrays import Array, Flags, Floats
from wgr.runtime.errors import InputError
from wgr.selection.ld import ld_blocks
from wgr.selection.top import rank_variants, select_top
from wgr.settings.select import Ld, Select, Strategy
from wgr.sklearn.inputs import Estimator


class GwasSelector(SelectorMixin, Estimator):
    """Keep the columns most associated with `y`, of a cohort or a dense matrix.

    Each is tested by linear regression, which for two classes is the test for trend. A cohort
    is streamed, and `transform` returns a cohort again.

    Parameters
    ----------
    top, p_threshold
        Keep at most this many columns, and only those with a p-value at most this.
    strategy
        "top-p"; or on a cohort "top-p-LD1" or "top-p-LD2", for one or two variants an LD block.
    threads
        The most threads to use. Default: every core.

    Attributes
    ----------
    scores_, pvalues_
        Each column's -log10 p and p; NaN where it is constant, and then it is never kept.
    variants_
        After training on a cohort, the variants kept, which `transform` finds in any other
        cohort. Otherwise None, and columns are paired by position.
    """

    def __init__(
        self,
        top: int | None = 1000,
        *,
        p_threshold: float | None = None,
        strategy: Strategy = "top-p",
        threads: int | None = None,
    ) -> None:
        self.top, self.p_threshold, self.strategy, self.threads = (
            top,
            p_threshold,
            strategy,
            threads,
        )

    def fit(self, X: Any, y: Any) -> Self:
        """Test each column of `X` against `y`, and choose among them."""
        settings = Select(top=self.top, p_threshold=self.p_threshold, strategy=self.strategy)
        X, y = self._training_data(X, y)
        by_block = settings.strategy != "top-p"
        if by_block and not isinstance(X, Cohort):
            raise InputError(f"{self.strategy} needs the positions of a cohort. Use top-p.")
        with limits(self.threads):
            self.scores_ = _significance(X, _as_unit_vector(y))
            blocks = ld_blocks(X, Ld()) if by_block and isinstance(X, Cohort) else None
        self.pvalues_ = 10**-self.scores_
        ranking = rank_variants(self.scores_)
        passing = ranking[self.pvalues_[ranking] <= (settings.p_threshold or 1)]
        self.support_ = np.zeros(X.shape[1], bool)
        self.support_[select_top(passing, settings.top, settings.strategy, blocks)] = True
        self.variants_ = identify_variants(X[:, self.support_]) if isinstance(X, Cohort) else None
        return self

    def transform(self, X: Any) -> Any:
        """The chosen columns of `X`; of a cohort, those of the chosen variants that it has."""
        if not isinstance(X, Cohort):
            return super().transform(X)
        check_is_fitted(self)
        if self.variants_ is None:
            return self._by_position(X)[:, self.support_]
        if self.variants_.empty:
            raise InputError("No variant was selected. Raise p_threshold.")
        matches = match_variants(self.variants_, identify_variants(X))
        return X[:, matches.rows[matches.found]]

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return self.support_


def _as_unit_vector(y: Array) -> Floats:
    """Numbers, or two labels, as a centred column of length one."""
    distinct, codes = np.unique(y, return_inverse=True)
    if distinct.size < 2 or (distinct.size > 2 and isinstance(distinct[0], str)):
        raise InputError(f"y must be numbers or two labels, but has {distinct.size:,} class(es).")
    values = (codes if distinct.size == 2 else y).astype(np.float64)
    centred = values - values.mean()
    return centred[:, None] / np.linalg.norm(centred)


def _significance(X: Cohort | Floats, y: Floats) -> Floats:
    if isinstance(X, Cohort):
        digits = Digits.of(y)
        batches = X.map_batches(
            "Testing variants", lambda own, _: (own.transpose_times(digits), own.counts.varies)
        )
        products, varies = map(np.concatenate, zip(*batches, strict=True))
    else:
        dense = DenseMatrix.of(X)
        products, varies = dense.transpose_times(y), np.count_nonzero(dense.columns, axis=1) > 0
    r = np.where(varies, products[:, 0] / np.sqrt(len(y) - 1), np.nan)
    return neg_log_10_p(r * np.sqrt((len(y) - 2) / np.maximum(1 - r**2, 1e-15)), len(y) - 2)
