"""The sentences in which a report describes the data."""

from pathlib import Path
from typing import Any

from simstudy.generators.noise import NOISE_MODELS
from simstudy.generators.steps import OUTLIER_SDS
from simstudy.prose import Say
from simstudy.wording import value_text


def data_sentences(say: Say) -> list[str]:
    sentences = _real(say) if any(say.values("dataset")) else _simulated(say)
    if any(say.values("standardize_samples")):
        always = all(say.values("standardize_samples"))
        sentences.append(
            f"{'Each' if always else 'Where standardize_samples is true, each'} array of the table "
            "was first given mean 0 and SD 1."
        )
    return sentences


def _real(say: Say) -> list[str]:
    sentences = [f"The data were real: {say('dataset', _table)}."]
    if any(say.values("groups")):
        sentences.append("Samples of one group stayed together in every split.")
    return sentences


def _simulated(say: Say) -> list[str]:
    sentences = [
        f"Each simulated data set had {say('samples_per_class', _class_sizes)} samples and "
        f"{say('total_genes')} genes, taken from the noise bank {say('noise', _table)}.",
        f"A sample was made by {say('resample', lambda name: NOISE_MODELS[name].meaning)}.",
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
        sentences.append(
            f"A value moved {OUTLIER_SDS} SDs up or down with chance {say('outliers')}."
        )
    if any(say.values("mislabelled")):
        sentences.append(f"A share {say('mislabelled')} of each class got the wrong label.")
    return sentences


def _table(table: Any) -> str:
    if isinstance(table, str | Path):
        return value_text(Path(table).name)
    return "given in Python"


def _class_sizes(sizes: Any) -> str:
    return " + ".join(map(value_text, sizes))


def _effect(interval: Any) -> str:
    low, high = map(value_text, interval)
    return low if low == high else f"{low}–{high}"
