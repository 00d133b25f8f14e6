"""Classifier heads: scikit-learn estimators that export themselves as ONNX graphs."""

from pkgutil import resolve_name
from typing import Any

from irsight.core.errors import InputError

# Name: "module:Class". The class takes `random_state`, and implements `fit(X, y, groups=None)`, a calibrated
# `predict_proba(X)` and `write_graph` (see `onnx_export`). If `fit` also takes `auxiliary=(X, y)`, it receives
# the auxiliary samples separately; otherwise they are appended to the training set.
HEADS = {
    "chi2-nn": "irsight_export.heads.chi_square:ChiSquareNeighbour",
    "mlp": "irsight_export.heads.mlp:Perceptron",
    "linear-svm": "irsight_export.heads.linear_svm:PairwiseSvm",
    "rbf-svm": "irsight_export.heads.rbf_svm:RbfSvm",
    "mk-tradaboost": "irsight_export.heads.tradaboost:MkTrAdaBoost",
}


def create_head(name: str, seed: int = 0) -> Any:
    """Return an unfitted estimator for a name in `HEADS`."""
    if name not in HEADS:
        raise InputError(f"unknown head {name!r}; choose one of {', '.join(HEADS)}")
    return resolve_name(HEADS[name])(random_state=seed)
