"""A multinomial logistic regression over hashed features."""

import io
import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from zipfile import BadZipFile

import numpy

from ..data import DATA
from ..errors import MedlinkError
from .verdict import STATUSES

BUCKETS = 2**17
WEIGHTS_FILE = DATA / "status_weights.npz"


def buckets_of(features: Iterable[str]) -> list[int]:
    """The rows of the weights that these features use, in order."""
    return sorted(zlib.crc32(feature.encode("utf-8", "replace")) % BUCKETS for feature in features)


class Model:
    """A weight for each bucket and status. Without weights, all are zero."""

    def __init__(self, weights: numpy.ndarray | None = None) -> None:
        if weights is None:
            weights = numpy.zeros((BUCKETS, len(STATUSES)))
        self.weights = weights.astype("float16")

    def probabilities(self, features: Iterable[str]) -> dict[str, float]:
        """The probability of each status for a mention with these features."""
        scores = self.weights[buckets_of(features)].sum(axis=0, dtype="float64")
        odds = numpy.exp(scores - scores.max())
        return dict(zip(STATUSES, (odds / odds.sum()).tolist(), strict=True))

    def fitted(self, rows: Sequence[Iterable[str]], statuses: Sequence[str], penalty: float) -> "Model":
        """A model for these mentions' features and statuses. `penalty` holds its weights near this one's."""
        from scipy.optimize import minimize
        from scipy.sparse import csr_matrix
        from scipy.special import log_softmax

        buckets = [buckets_of(row) for row in rows]
        used, columns = numpy.unique(numpy.concatenate(buckets), return_inverse=True)
        row_starts = numpy.cumsum([0, *map(len, buckets)])
        matrix = csr_matrix((numpy.ones(len(columns)), columns, row_starts))
        targets = numpy.eye(len(STATUSES))[[STATUSES.index(status) for status in statuses]]
        prior_scores = matrix @ self.weights[used].astype("float64")

        def loss_and_gradient(flat: numpy.ndarray) -> tuple[float, numpy.ndarray]:
            change = flat.reshape(len(used), len(STATUSES))
            logs = log_softmax(prior_scores + matrix @ change, axis=1)
            loss = penalty / 2 * (flat @ flat) - (logs * targets).sum()
            gradient = penalty * change + matrix.T @ (numpy.exp(logs) - targets)
            return loss, gradient.ravel()

        start = numpy.zeros(len(used) * len(STATUSES))
        best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 100})
        weights = self.weights.astype("float64")
        weights[used] += best.x.reshape(len(used), len(STATUSES))
        return Model(weights)

    def to_bytes(self) -> bytes:
        """The weights as the content of an .npz file."""
        file = io.BytesIO()
        numpy.savez_compressed(file, weights=self.weights)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        """The model that `to_bytes` wrote."""
        try:
            weights = numpy.load(io.BytesIO(data))["weights"]
        except (ValueError, KeyError, IndexError, EOFError, OSError, BadZipFile, zlib.error):
            weights = None
        if weights is None or weights.shape != (BUCKETS, len(STATUSES)):
            raise MedlinkError("the weights of medlink_status are damaged; copy or train the pipeline again")
        return cls(weights)


@cache
def shipped_model() -> Model:
    """The model that was trained on the package's written notes."""
    return Model.from_bytes(WEIGHTS_FILE.read_bytes())
