"""What cubes of simstudy 0.1 did not record, and later ones do. These tables never change."""

from typing import Any

_FOLD = "an outer fold's list"
_ATTRIBUTES = {
    "error": {"label": "Cross-validated error"},
    "balanced_error": {"label": "Balanced error"},
    "genes": {"label": f"Genes in {_FOLD}", "long_name": f"genes in {_FOLD}"},
    "ngenes": {"label": "Genes in any list"},
    "te": {"label": "True genes in any list"},
    "fdr": {"label": "FDR of the pooled lists"},
    "ngenes90": {"label": "Genes in 90% of lists"},
    "te90": {"label": "True genes in 90% of lists"},
    "fdr90": {"label": "FDR of genes in 90% of lists"},
    "list_fdr": {"label": f"FDR of {_FOLD}", "long_name": f"share of null genes in {_FOLD}"},
    "recall": {"label": f"Recall of {_FOLD}", "long_name": f"share of the true genes in {_FOLD}"},
    "true_error": {
        "label": "True balanced error",
        "long_name": f"error of {_FOLD} on fresh samples, with classes weighted equally",
    },
    "stability": {"label": "Stability (noise scores above 0)"},
    "seconds": {"label": "Seconds"},
}


def completed(record: dict[str, Any]) -> dict[str, Any]:
    """The provenance in today's shape, and with two keys that only such a cube needs."""
    record = {"factors": ["estimator", "subset_size"]} | record
    if "biased" in record:
        return record
    curves = record["scenario"]["validation"]["protocol"] == "error-curves"
    return record | {
        "levels": {
            name: [level | {"settings": {name: level["value"]}} for level in levels]
            for name, levels in record["levels"].items()
        },
        "biased": {"estimator": ["apparent", "internal-cv", "fixed-prefilter-cv"]},
        "class_sizes": [],
        "attributes": _ATTRIBUTES | ({"error": {"label": "Error"}} if curves else {}),
        "renamed": {"true_balanced_error": "true_error"},
    }
