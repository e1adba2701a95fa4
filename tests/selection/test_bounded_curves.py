import numpy as np
import pytest

from simstudy.generators.study import Study
from simstudy.selection import tuning
from simstudy.selection.settings import SelectionSettings
from simstudy.selection.splits import Split


@pytest.mark.parametrize("rule", ["smallest", "largest", "one-se"])
@pytest.mark.parametrize(("true_genes", "shift"), [(0, 0), (3, 4), (600, 0.25), (600, 2)])
def test_giving_up_on_hopeless_sizes_never_changes_the_choice(rule, true_genes, shift):
    rng, y = np.random.default_rng(true_genes), np.repeat([0, 1], [9, 15])
    settings = SelectionSettings(selector="f-ratio", size_rule=rule, class_weight="balanced")
    for seed in range(3):
        values = rng.normal(size=(9000, 24))
        values[:true_genes] += shift * y
        streams = lambda purpose: np.random.default_rng(seed)  # noqa: B023, E731
        tuner = tuning._Tuner(Study(values, y, None), Split.whole(24), [settings], 4, streams)
        bounded = tuner._bounded_curve(settings, 0.2)
        folds = [tuner._fit(fold).curve(bounded.sizes)[1] for fold in range(4)]
        whole = bounded._replace(mistakes=tuner._mistakes(folds))
        assert tuner._choose_size(rule, bounded) == tuner._choose_size(rule, whole)
        assert bounded.mistakes.min() == whole.mistakes.min()
        if true_genes == 3:
            assert bounded.mistakes.sum() < whole.mistakes.sum()
