"""scikit-learn estimators in the roles of selector and classifier."""

from typing import Any


def unfitted(estimator: Any, /, **keywords: Any) -> Any:
    """A new model from an estimator or its class, with the keywords as its parameters."""
    if isinstance(estimator, type):
        return estimator(**keywords)

    from sklearn.base import clone

    return clone(estimator).set_params(**keywords)


def select(estimator: Any, X: Any, y: Any, rng: Any, /, **keywords: Any) -> Any:
    """The order, the mask or the scores of genes that an estimator arrives at."""
    import numpy as np

    # Weights can be compared between genes only on one scale.
    varies = np.ptp(X, axis=0) > 0
    scaled = (X - X.mean(axis=0)) * varies / np.where(varies, X.std(axis=0, ddof=1), 1)
    model = unfitted(estimator, **keywords)
    model.fit(scaled, y)
    if hasattr(model, "steps"):
        *earlier, model = (step for _, step in model.steps)
        for step in filter(lambda step: hasattr(step, "get_feature_names_out"), earlier):
            if list(step.get_feature_names_out()) != [f"x{n}" for n in range(X.shape[1])]:
                raise TypeError(
                    f"{type(step).__name__} changes the columns, so the last step of the pipeline "
                    "ranks something other than the genes. Write the selector as a function."
                )

    if hasattr(model, "order_"):
        return model.order_
    if hasattr(model, "get_support"):
        return model.get_support()
    if hasattr(model, "feature_importances_"):
        return np.asarray(model.feature_importances_, float)
    if hasattr(model, "coef_"):
        return np.square(np.atleast_2d(model.coef_), dtype=float).sum(axis=0)
    raise TypeError(
        f"{type(model).__name__} cannot select genes: once fitted, a selector must have order_, "
        "get_support(), feature_importances_ or coef_"
    )
