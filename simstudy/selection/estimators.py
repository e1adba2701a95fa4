"""SVM-RFE as scikit-learn estimators. Unlike a study's fits, they do not scale the genes."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from simstudy import limits
from simstudy.arrays import Bools, Floats, Ints
from simstudy.errors import InputError
from simstudy.selection import fdr, svm
from simstudy.selection.inner import InnerFolds
from simstudy.selection.ladder import AUTO_POLICIES, Policy, check_policy, ladder
from simstudy.selection.linear import LinearRule, largest_class, votes
from simstudy.selection.scaled import Scaled
from simstudy.selection.size_rules import SIZE_RULES
from simstudy.selection.splits import Design, Split
from simstudy.selection.weighing import Cost, effective_samples, equal


def _whole(values: Floats, y: Ints, genes: Ints | None = None) -> Scaled:
    return Scaled.of(values, y, Split.whole(len(y)), genes, unit_variance=False)


def _design(y: Ints, groups: Any) -> Design:
    if groups is not None and np.shape(groups) != y.shape:
        raise InputError(f"groups must have one entry for each of the {len(y)} samples")
    return Design(y, None if groups is None else np.unique(groups, return_inverse=True)[1])


class _Eliminator(SelectorMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """What the two estimators share: checking input, the final fit, and prediction."""

    f: Policy
    C: float
    classes_: Any
    # A pickle from before these were parameters finds them here.
    class_weight: Any = None
    random_state: Any = 0
    target_fdr: float | None = None

    def predict(self, X: Any) -> Any:
        """The class of each sample, by the SVM on the selected genes."""
        centred = self._centred(X)
        return self.classes_[self._rule.predict(centred)]

    def decision_function(self, X: Any) -> Floats:
        """For two classes the SVM's decision, positive for the second; else each class's votes."""
        centred = self._centred(X)
        decisions = self._rule.decisions(centred)
        return decisions[0, :] if len(decisions) == 1 else votes(decisions).T.astype(float)

    def transform(self, X: Any) -> Any:
        """The selected genes' columns."""
        try:
            return super().transform(X)
        except ValueError:
            self._centred(X)  # if a value is not finite, this says where
            raise

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def _centred(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite=False, reset=False)
        self._refuse_non_finite(X)
        centred: Floats = (X[:, self.support_] - self._means).T
        return centred

    def _read(self, X: Any, y: Any) -> tuple[Floats, Ints, Policy]:
        """The values as genes × samples, the classes from 0, and the policy."""
        try:
            f = check_policy(self.f)
        except ValueError as error:
            raise InputError(f"{error}; got {self.f!r}") from None
        if not isinstance(self.C, Real) or not 0 < self.C < np.inf:
            raise InputError(f"C must be a positive number; got {self.C!r}")
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite=False)
        if len(X) > limits.SAMPLES:
            raise InputError(
                f"X has {len(X):,} samples (rows), and the limit is {limits.SAMPLES:,}. "
                "If its rows are genes, transpose it."
            )
        if y.dtype.kind not in "biuU":  # these are classes whatever they hold, and checking is slow
            check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only 1 class, and an SVM needs two or more")
        self._refuse_non_finite(X)
        return X.T, labels, f

    def _refuse_non_finite(self, X: Floats) -> None:
        with np.errstate(all="ignore"):
            if np.isfinite(np.einsum("ij->", X)) or np.isfinite(X).all():  # a sum copies nothing
                return
        sample, gene = np.argwhere(~np.isfinite(X))[0]
        names = getattr(self, "feature_names_in_", None)
        raise InputError(
            f"X has {'NaN' if np.isnan(X[sample, gene]) else 'infinity'} in row {sample}, column "
            f"{gene}{'' if names is None else f' ({names[gene]})'}, counting from 0. Fill or drop "
            "such values first, say with SimpleImputer in a Pipeline."
        )

    def _eliminate(self, data: Scaled, f: Policy, keep: int = 0) -> svm.Descent:
        return svm.eliminate(data, ladder(len(data.genes), f), self._cost, keep)

    @property
    def _cost(self) -> Cost:
        weighted = self.class_weight is not None and self.class_weight != "none"
        return Cost(float(self.C), self._class_weights if weighted else equal)

    def _class_weights(self, y: Ints) -> Floats:
        weights: Floats = compute_class_weight(
            self.class_weight, classes=self.classes_, y=self.classes_[y]
        )
        if not (np.isfinite(weights) & (weights > 0)).all():
            raise InputError(f"class_weight must hold positive numbers; got {self.class_weight!r}")
        return weights

    def _select(self, values: Floats, y: Ints, f: Policy, size: int) -> Self:
        data = _whole(values, y)
        order, _, rule = self._eliminate(data, f, keep=size)
        return self._keep(order, rule, data.means[order[:size]])

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))

    def _keep(self, order: Ints, rule: LinearRule, means: Floats) -> Self:
        """The rule is on the first genes of the order, less these means."""
        self.order_, self.n_features_ = order, len(means)
        self.ranking_ = np.empty(len(order), np.int64)
        self.ranking_[order] = np.maximum(np.arange(len(order)) - len(means) + 2, 1)
        self.support_: Bools = self.ranking_ == 1

        by_column = order[: len(means)].argsort()
        self.coef_, self._means = rule.weights[:, by_column], means[by_column]
        self._rule: LinearRule = rule._replace(weights=self.coef_)
        self.intercept_ = rule.intercepts - self.coef_ @ self._means
        return self


class SVMRFE(_Eliminator):
    """Recursive feature elimination with a linear SVM.

    Parameters
    ----------
    f : int, float or str, default=-1
        How many of the *remaining* genes each step removes: -1 is one gene, 0.2 is a fifth, 0 goes
        down to the next power of two. Also "sqrt" and "annealing".
    C : float, default=1.0
        The SVM's cost.
    n_features_to_select : int or float, default=None
        A number of genes, or a share of them between 0 and 1. None is half.
    class_weight : None, "balanced" or dict, default=None
        Multiplies each class's cost, as in SVC.
    target_fdr : float, default=None
        In place of that, keep the genes that pass this false discovery rate, which may be none.
        They are ranked 72 times among decoys. The rate is shown by simulation, and is not proved.
    random_state : int, RandomState or None, default=0
        Draws the decoys.

    Attributes
    ----------
    order_ : every gene's index, best first.
    support_ : a mask of the first `n_features_` of `order_`.
    ranking_ : 1 for those, then 2, 3 … in order.
    coef_, intercept_ : the SVM on the selected genes, in column order. They have a row for each
        pair of classes (0, 1), (0, 2) …, and are positive towards the second.
    q_values_ : with `target_fdr`, the least rate at which each gene would be kept.

    Examples
    --------
    >>> import simstudy
    >>> X, y, is_true = simstudy.generate(seed=0, snr=(2, 4))
    >>> rfe = simstudy.SVMRFE(n_features_to_select=5).fit(X, y)
    >>> rfe.transform(X).shape
    (20, 5)
    """

    def __init__(
        self,
        f: Policy = -1,
        C: float = 1.0,
        n_features_to_select: float | None = None,
        class_weight: Any = None,
        target_fdr: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.f = f
        self.C = C
        self.n_features_to_select = n_features_to_select
        self.class_weight = class_weight
        self.target_fdr = target_fdr
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rank every gene of X (samples × genes), and train the SVM on the selected ones.

        Samples with equal `groups` are related, which only `target_fdr` needs to know.
        """
        values, labels, f = self._read(X, y)
        if f == "auto":
            raise InputError('f="auto" is chosen by cross-validation: use SVMRFECV')
        if self.target_fdr is None:
            return self._select(values, labels, f, self._size(len(values)))
        if not (isinstance(self.target_fdr, Real) and 0 < self.target_fdr < 1):
            raise InputError(f"target_fdr must be between 0 and 1; got {self.target_fdr!r}")
        if self.n_features_to_select is not None:
            raise InputError("target_fdr and n_features_to_select both set the size. Give one.")

        order, p_values = fdr.rank_among_decoys(
            np.ascontiguousarray(values),
            np.arange(len(labels)),
            _design(labels, groups),
            lambda table: self._eliminate(_whole(table, labels), f).order,
            self._rng(),
        )
        self.q_values_ = fdr.q_values(p_values)
        top = order[: np.count_nonzero(self.q_values_ <= self.target_fdr)]
        data = _whole(values, labels, top)
        rule = svm.train(data, self._cost) if len(top) else largest_class(labels)
        return self._keep(order, rule, data.means)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # as for RFE: half of two features is too few
        return tags

    def _size(self, genes: int) -> int:
        wanted = 0.5 if self.n_features_to_select is None else self.n_features_to_select
        if isinstance(wanted, Integral):
            if 1 <= wanted <= genes:
                return int(wanted)
        elif isinstance(wanted, Real) and 0 < wanted <= 1:
            return max(1, int(round(wanted * genes, 6)))
        raise InputError(
            f"n_features_to_select must be from 1 to {genes} (X has {genes} feature(s)), or a "
            f"share between 0 and 1; got {wanted!r}"
        )


class SVMRFECV(_Eliminator):
    """SVM-RFE that chooses the number of genes by cross-validation, ranking anew in each fold.

    The least of its errors is optimistic, because the size was chosen to minimize it. For an
    honest figure, cross-validate the whole estimator.

    Parameters
    ----------
    f : int, float or str, default=0.2
        As in `SVMRFE`. "auto" takes the best of 0.5, 0.35, 0.2 and -1.
    C : float, default=1.0
        The SVM's cost.
    cv : int, splitter or list of (train, test), default=10
        A number of stratified folds, which keep any `groups` whole, or a scikit-learn splitter.
    size_rule : {"smallest", "largest", "one-se"}, default="smallest"
        Which of the sizes with the least error to take.
    random_state : int, RandomState or None, default=0
        Shuffles the folds when `cv` is a number.
    class_weight : None, "balanced" or dict, default=None
        Multiplies each class's cost, as in SVC. "balanced" also weighs the error.

    Attributes
    ----------
    cv_results_ : a dict of arrays, by ascending size: "n_features", "mistakes" and "error".
    n_features_, f_ : the size and the policy that were chosen.
    order_, support_, ranking_, coef_, intercept_ : as in `SVMRFE`.
    """

    # With metadata routing on, groups reach `fit` unasked, as they do a group splitter.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        f: Policy = 0.2,
        C: float = 1.0,
        cv: Any = 10,
        size_rule: str = "smallest",
        random_state: Any = 0,
        class_weight: Any = None,
    ) -> None:
        self.f = f
        self.C = C
        self.cv = cv
        self.size_rule = size_rule
        self.random_state = random_state
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose the size, then fit on all of X. Samples with equal `groups` are related."""
        values, labels, f = self._read(X, y)
        if self.size_rule not in SIZE_RULES:
            raise InputError(f"size_rule must be one of {list(SIZE_RULES)}; got {self.size_rule!r}")
        splits = list(self._splits(values, labels, groups))
        if not any(len(split.held_out) for split in splits):
            raise InputError("cv holds out no sample")
        inner = InnerFolds(labels, splits, self.class_weight == "balanced")
        curves = {
            policy: inner.mistakes([self._curve(values, labels, part, policy) for part in splits])
            for policy in (AUTO_POLICIES if f == "auto" else (f,))
        }
        self.f_ = min(curves, key=lambda policy: int(curves[policy].counts.min()))
        sizes, (missed, mistakes) = ladder(len(values), self.f_), curves[self.f_]
        tested, total = len(inner.weights), int(inner.weights.sum())
        self.cv_results_ = {
            "n_features": sizes[::-1].copy(),
            "mistakes": missed.sum(axis=1)[::-1],
            "error": mistakes[::-1] / total,
        }
        # Repeated folds test each sample several times, but bring no more samples.
        samples = round(effective_samples(inner.weights)) * min(tested, len(labels)) // tested
        size = SIZE_RULES[self.size_rule].choose(sizes, mistakes, total, max(samples, 1))
        return self._select(values, labels, self.f_, size)

    def _splits(self, values: Floats, y: Ints, groups: Any) -> Iterable[Split]:
        samples = np.arange(len(y))
        design = _design(y, groups)
        if isinstance(self.cv, Integral):
            if self.cv < 2:
                raise InputError(f"cv must be at least 2 folds; got {self.cv}")
            yield from design.folds(samples, int(self.cv), self._rng())
            return
        splitter = check_cv(self.cv, y, classifier=True)
        for train, test in splitter.split(values.T, self.classes_[y], groups):
            if len(np.unique(y[train])) < len(self.classes_):
                raise InputError("a training set of cv lacks a class: use a stratified splitter")
            yield Split.of(samples[train], samples[test])

    def _curve(self, values: Floats, y: Ints, split: Split, f: Policy) -> Ints:
        return self._eliminate(Scaled.of(values, y, split, unit_variance=False), f).predictions
