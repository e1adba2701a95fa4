"""What a study did, in sentences written from its resolved settings."""

from collections.abc import Callable, Mapping
from typing import Any

import xarray as xr

from simstudy.analysis import design
from simstudy.analysis.design import value_text
from simstudy.protocols.curves import ESTIMATORS
from simstudy.selection.classifiers import CLASSIFIERS
from simstudy.selection.ladder import AUTO_POLICIES
from simstudy.selection.selectors import SELECTORS
from simstudy.selection.size_rules import SIZE_RULES
from simstudy.wording import listed

_MOST_SPELLED_OUT = 12

_RESAMPLING = {
    "genes": "drawing each value on its own from that gene's values in the bank",
    "arrays": "drawing a whole array of the bank, with replacement",
    "correlated": "mixing the bank's arrays at random and adding noise drawn gene by gene",
}
_NAMED_POLICIES = {
    "sqrt": "the square root of the number remaining",
    "annealing": "1/(i + 1) of those remaining at step i",
    "auto": f"as many as whichever of f = {listed(map(str, AUTO_POLICIES))} had the least inner "
    "error",
}


class _Settings:
    """Phrases for a cube's settings, each of which may have one value or several."""

    def __init__(self, cube: xr.Dataset) -> None:
        self.cube = cube

    def values(self, setting: str) -> list[Any]:
        return design.setting_values(self.cube, setting)

    def __call__(self, setting: str, phrase: Callable[[Any], str] = value_text) -> str:
        phrases = list(dict.fromkeys(map(phrase, self.values(setting))))
        if len(phrases) > _MOST_SPELLED_OUT:
            return f"{phrases[0]}, … or {phrases[-1]} ({len(phrases)} levels)"
        return listed(phrases, "or")


def data_paragraph(cube: xr.Dataset) -> str:
    say = _Settings(cube)
    if not design.record(cube)["simulated"]:
        sentences = [f"The data were real: {say('dataset', _table)}."]
        if any(say.values("groups")):
            sentences.append("Samples of one group stayed together in every split.")
    else:
        sentences = [
            f"Each simulated data set had {say('samples_per_class', _class_sizes)} samples and "
            f"{say('total_genes')} genes, taken from the noise bank {say('noise', _table)}.",
            f"A sample was made by {say('resample', _RESAMPLING.__getitem__)}.",
        ]
        if "correlated" in say.values("resample"):
            sentences.append(f"The mixed arrays gave {say('shared_variance')} of the variance.")
        sentences.append(
            f"In the treated class, {say('true_genes')} genes chosen at random were shifted "
            f"{say('direction', {'up': 'up', 'both': 'in a random direction'}.__getitem__)} by "
            f"{say('snr', _effect)} times their SD in the bank, drawn uniformly for each gene."
            if any(say.values("true_genes"))
            else "No gene differed between the classes."
        )
        if any(say.values("outliers")):
            sentences.append(f"A value moved 5 SDs up or down with chance {say('outliers')}.")
        if any(say.values("mislabelled")):
            sentences.append(f"A share {say('mislabelled')} of each class got the wrong label.")
    if any(say.values("standardize_samples")):
        always = all(say.values("standardize_samples"))
        sentences.append(
            f"{'Each' if always else 'Where standardize_samples is true, each'} array of the table "
            "was first given mean 0 and SD 1."
        )
    return " ".join(sentences)


def methods_paragraph(cube: xr.Dataset) -> str:
    say, record = _Settings(cube), design.record(cube)
    sentences = [
        "Every fit filled missing values with the median and scaled each gene to mean 0 and SD 1, "
        "using its training samples alone."
    ]
    if any(size not in (None, "all") for size in say.values("prefilter")):
        kept = say("prefilter", lambda size: "all" if size is None else value_text(size))
        sentences.append(f"It then kept {kept} genes, those of highest F ratio.")
    sentences.append(f"Genes were ranked by {say('selector', _method(SELECTORS))}.")
    steps = f"ran from all these genes down to one, each step removing {say('f', _policy)}."
    if design.is_curves(cube) or not all(isinstance(rule, int) for rule in say.values("size_rule")):
        sentences.append(f"The list sizes tried {steps}")
    elif any("svm-rfe" in value_text(name) for name in say.values("selector")):
        sentences.append(f"The elimination {steps}")
    sentences.append(f"The classifier was {say('classifier', _method(CLASSIFIERS))}.")
    if any("svm" in value_text(name) for name in say.values("selector") + say.values("classifier")):
        sentences.append(f"SVMs had cost C = {say('C')}.")
    sentences += _error_curves(say) if design.is_curves(cube) else _nested_cv(say)

    count = cube.sizes.get("replicate", 1)
    drawn = "new data and splits" if record["simulated"] else "new splits of the same samples"
    sentences.append(
        f"There {'was 1 replicate' if count == 1 else f'were {count:,} replicates'}"
        f"{' of each cell' if record['levels'] else ''}, each with {drawn}, "
        f"from seed {record['scenario']['seed']}."
    )
    if targets := record["scenario"].get("target_mcse"):
        sentences.append(
            "Replicates were added in rounds, up to a limit, until every cell's Monte Carlo "
            f"standard error met its target ({value_text(targets)})."
        )
    if record["levels"]:
        sentences.append("Cells shared their random numbers, so contrasts are paired by replicate.")
    return " ".join([*sentences, f"The software was simstudy {record['versions']['simstudy']}."])


def _nested_cv(say: _Settings) -> list[str]:
    sentences = [
        f"The error was estimated by stratified cross-validation with {say('folds')} outer folds "
        "(leave-one-out if the samples were fewer), repeating the whole selection in each.",
        f"The number of genes was {say('size_rule', _size_rule)}.",
    ]
    tuned = "svm" in say.values("classifier") and any(say.values("c_grid"))
    if tuned:
        costs = say("c_grid", lambda grid: listed(map(value_text, grid)) if grid else "C alone")
        sentences.append(f"The final SVM's cost was the one of least inner error among {costs}.")
    chosen = not all(isinstance(rule, int) for rule in say.values("size_rule"))
    if tuned or chosen:
        sentences.append(
            f"Inner errors came from {say('inner_folds')} folds of each outer training set."
        )
    if not all(name in list(SELECTORS) for name in say.values("selector")):
        sentences.append("A plug-in that returns a set of genes, not a ranking, sets its own size.")
    if "true_error" in say.cube:
        sentences.append("The true error was measured on 500 fresh samples of each class.")
    return sentences


def _error_curves(say: _Settings) -> list[str]:
    names = design.labels(say.cube, "estimator")
    described = [
        f"{design.level_text('estimator', name)}, {ESTIMATORS[str(name)].meaning}" for name in names
    ]
    sentences = [f"The error at each size was estimated as: {'; '.join(described)}."]
    if any(say.values("test_fraction")):
        sentences.append(
            f"Each replicate first set aside {say('test_fraction')} of each class as a test set."
        )
    elif "test" in names:
        sentences.append("The test set was 500 fresh samples of each class.")
    if {"external-cv", "fixed-prefilter-cv"} & set(names):
        sentences.append(
            f"There were {say('folds')} stratified folds, or one for each sample if fewer."
        )
    if "bootstrap-632+" in names:
        sentences.append(f"There were {say('bootstraps')} stratified bootstrap samples.")
    return sentences


def _table(value: Any) -> str:
    return "given in Python" if isinstance(value, dict) else value_text(value)


def _class_sizes(sizes: Any) -> str:
    return " + ".join(map(value_text, sizes))


def _effect(interval: Any) -> str:
    low, high = map(value_text, interval)
    return low if low == high else f"{low}–{high}"


def _policy(f: Any) -> str:
    if isinstance(f, str):
        return _NAMED_POLICIES[f]
    if f == 0:
        return "enough to reach the next power of two"
    return "one gene" if f == -1 else f"{-f:g} genes" if f < 0 else f"{100 * f:g}% of those left"


def _method(table: Mapping[str, Any]) -> Callable[[Any], str]:
    def phrase(value: Any) -> str:
        known = isinstance(value, str) and value in table
        return f"{value} ({table[value].meaning})" if known else _plugin(value)

    return phrase


def _size_rule(rule: Any) -> str:
    if isinstance(rule, int):
        return f"fixed at {rule}"
    known = isinstance(rule, str) and rule in SIZE_RULES
    return SIZE_RULES[rule].meaning if known else f"chosen by {_plugin(rule)}"


def _plugin(value: Any) -> str:
    keywords = dict(value) if isinstance(value, dict) else {"use": value}
    name = value_text(keywords.pop("use", None) or keywords.pop("python", None))
    return f"the plug-in {name}" + (f" ({value_text(keywords)})" if keywords else "")
