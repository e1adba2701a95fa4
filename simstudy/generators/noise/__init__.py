"""The noise models, by their names in `resample`. A new one is a file here and a line below."""

from simstudy.generators.noise.factor import Factor
from simstudy.generators.noise.held_out import HeldOut
from simstudy.generators.noise.model import NoiseModel
from simstudy.generators.noise.resampled import Arrays, Correlated, Genes

NOISE_MODELS: dict[str, type[NoiseModel]] = {
    "factor": Factor,
    "held-out": HeldOut,
    "genes": Genes,
    "arrays": Arrays,
    "correlated": Correlated,
}
