"""The four models. They differ only in the shape of Ω."""

from collections.abc import Callable, Mapping, Sequence

from numpy.typing import ArrayLike

from .._core import Seed
from .._core.metric import Diagonal, Euclidean, Local, Metric
from ..penalties import Penalty
from ..solvers import Solver
from .base import Estimator

_Counts = int | Sequence[int] | Mapping
_Values = ArrayLike | None
_Gamma = float | Sequence[float] | None


class GMLVQ(Estimator):
    """Generalized Matrix Learning Vector Quantization.

    A sample gets the class of the nearest prototype under the distance
    ``‖omega_ ((x − w) / scale_)‖²``. Training minimises the mean of φ(e), with
    e = (d₊ − d₋)/(d₊ + d₋), under a penalty on Ω.

    Parameters
    ----------
    prototypes_per_class : int, list of int, or mapping from label to int
        A list follows the sorted classes. One prototype starts at the class mean, several at k-means centres.
    n_components : int, optional
        The rows of Ω. None is the rank of the centred data, or with "sparse" one less than the prototypes.
        Under "auto" too, no more rows than that are trained, and the others are zero.
    activation : {"sigmoid", "swish", "softplus"} or callable
        φ(e): 1/(1 + exp(−γe)), e times that, or ln(1 + exp(γe)). A function of your own takes an array of
        margins e and returns the pair φ(e), φ′(e); it takes no γ. All but the sigmoid need `fit` and a batch solver.
        Swish is lowest at e = −1.28/γ, so with γ above 1.28 it rewards no wider margin than that.
    gamma : float, sequence of floats or None
        The steepness γ. A sequence anneals through its values, and None turns the sigmoid into the identity.
    penalty : {"auto", "sparse", "nuclear", "logdet", "scad"}, Penalty or None
        "auto" is the noise margin, :class:`~gmlvq.penalties.Sparse`: an elastic net, in the form of noise in the
        features. Its strength is mild, and at most what ridge regression of the labels tolerates.
        It needs `fit`, and BFGS or L-BFGS; otherwise "auto" is no penalty. "sparse" is four times
        as strong: it keeps fewer features, and the others may be NaN in the samples to predict. None is the
        thesis's model, and "nuclear" the paper's. The last three names stand for slightly smoothed
        forms of the classes in :mod:`gmlvq.penalties`.
    beta : float, optional
        The penalty's weight. None is the penalty's ``default_beta``; with "sparse" that is 1, or less if
        that regression tolerates less, and more keeps fewer features. With the nuclear norm, a positive
        weight favours low rank and a negative one opposes it. "auto" has no weight to set, so with a `beta`
        it stands for "nuclear".
    solver : {"lbfgs", "bfgs", "sgd", "vsgd-l", "vsgd-b1", "vsgd-b2", "waypoint"} or Solver
        See :mod:`gmlvq.solvers`.
    max_iter : int, optional
        Iterations or epochs for each value of γ. None is 1000 for BFGS and L-BFGS, 200 for
        waypoint descent and 100 for the stochastic solvers.
    tol : float
        Stop when five iterations have changed the cost by less than this. The noise margin descends in
        rounds of twelve, until one changes the cost by less than 200 · tol · (φ(0) − cost).
    standardize : bool
        Measure each feature in standard deviations. Relevances mean nothing across unequal units.
    precondition : bool
        Let BFGS and L-BFGS work in whitened coordinates. The objective stays the same. The noise margin
        always does.
    prototypes_init : array of shape (L, N), optional
        The initial prototypes in the data's units, grouped by class in sorted order.
    omega_init : array of shape (M, N), optional
        The initial Ω, for the features divided by `scale_`. Parts of either that lie outside
        the span of the data are dropped.
    ignore : array of shape (N,) or (n_directions, N), optional
        Directions in the data's units, such as the shift between two sites. Adding any multiple of one
        to a complete sample changes no output. The names of a Series or a DataFrame are matched to
        those of X. To have such directions learned, pass `nuisance` to `fit`.
    class_weight : "balanced" or mapping from label to float, optional
        Multiplies the sample weights. The probabilities then describe the weighted classes.
    calibration : {"auto", "held-out", "training"}
        The samples that calibrate the probabilities. "auto" and "held-out" train two further models, each
        on half of the samples, and try each on the other half. "training" saves that time, but is too
        confident if the samples are few for the features. The predictions are the same in every case.
    empty_rows : {"refuse", "mean"}
        What becomes of a sample to predict that has no measurement which the model can use: an error, or
        the answer for the mean training sample. With "refuse", one that lacks most of the relevance gets a
        warning. A selection of few features from data with missing values needs "mean".
    warm_start : bool
        Let `fit` continue from the previous fit.
    callback : callable, optional
        Called after each iteration or epoch with a copy of the model so far, which predicts as a fitted one does.
        Its probabilities are calibrated on the training samples. Raising `StopIteration` ends the fit there.
    verbose : bool
        Show a progress bar.
    random_state : int, RandomState or Generator, optional
        Seeds k-means and the stochastic solvers. Nothing else is random.

    Attributes
    ----------
    classes_ : array of shape (K,)
        The labels, sorted.
    prototypes_ : array of shape (L, N)
        In the data's units; sorted by class, and within it by the first feature that varies.
    prototype_labels_ : array of shape (L,)
        Their labels.
    scale_ : array of shape (N,)
        The standard deviations; one for a constant feature, and all ones without `standardize`.
    ignored_ : array of shape (n_directions, N)
        The directions that it ignores, in the data's units: those given, and then those learned.
    temperature_, tail_ : float
        The T and the s of `predict_proba`. Without `standardize`, they are in units of the widest
        feature's variance. A model that `partial_fit` began has an infinite tail.
    class_factors_ : array of shape (2, K), or None
        None, except in a model that was stored in format 2 and keeps the probabilities that it had.
    cost_history_ : array
        The objective, penalty included, at the start and after each iteration. Under the noise margin
        all entries but the last are upper bounds, and the last is from before the prototypes are moved
        towards the means of their samples, which changes no prediction.
    n_iter_ : int
        The iterations, over all values of γ.
    converged_ : bool
        False if `max_iter` cut the last stage off.
    stop_reason_ : str
        Why the solver stopped.
    gamma_, penalty_, beta_, solver_
        The settings of the last stage, with what "auto" stood for, and any learning rates that SGD chose.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gmlvq import GMLVQ
    >>> X, y = load_iris(return_X_y=True)
    >>> model = GMLVQ().fit(X, y)
    >>> model.prototypes_.shape, model.score(X, y) > 0.95
    ((3, 4), True)
    """

    _metric = Metric

    def __init__(
        self,
        *,
        prototypes_per_class: _Counts = 1,
        n_components: int | None = None,
        activation: str | Callable = "sigmoid",
        gamma: _Gamma = 10.0,
        penalty: str | Penalty | None = "auto",
        beta: float | None = None,
        solver: str | Solver = "lbfgs",
        max_iter: int | None = None,
        tol: float = 1e-5,
        standardize: bool = True,
        precondition: bool = True,
        prototypes_init: _Values = None,
        omega_init: _Values = None,
        ignore: _Values = None,
        class_weight: str | Mapping | None = None,
        calibration: str = "auto",
        empty_rows: str = "refuse",
        warm_start: bool = False,
        callback: Callable | None = None,
        verbose: bool | int = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(locals())


class LGMLVQ(Estimator):
    """GMLVQ with local metrics: each prototype, or each class, has an Ω of its own.

    Each Λ has trace one. `omega_`, `lambda_`, `eigenvalues_` and `eigenvectors_` gain a first axis that runs
    over the matrices, and `feature_importances_` and `transform` refer to the mean Λ. So does
    the noise margin, for which "auto" is a quarter as strong as in GMLVQ. Another penalty is the mean over
    the matrices. Other parameters are those of :class:`GMLVQ`, and `omega_init` may be one matrix or a stack.

    Parameters
    ----------
    matrix_per : {"prototype", "class"}
        Who owns a matrix.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gmlvq import LGMLVQ
    >>> LGMLVQ(n_components=2).fit(*load_iris(return_X_y=True)).omega_.shape
    (3, 2, 4)
    """

    _metric = Local

    def __init__(
        self,
        *,
        prototypes_per_class: _Counts = 1,
        matrix_per: str = "prototype",
        n_components: int | None = None,
        activation: str | Callable = "sigmoid",
        gamma: _Gamma = 10.0,
        penalty: str | Penalty | None = "auto",
        beta: float | None = None,
        solver: str | Solver = "lbfgs",
        max_iter: int | None = None,
        tol: float = 1e-5,
        standardize: bool = True,
        precondition: bool = True,
        prototypes_init: _Values = None,
        omega_init: _Values = None,
        ignore: _Values = None,
        class_weight: str | Mapping | None = None,
        calibration: str = "auto",
        empty_rows: str = "refuse",
        warm_start: bool = False,
        callback: Callable | None = None,
        verbose: bool | int = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(locals())


class GRLVQ(Estimator):
    """Generalized Relevance LVQ: a diagonal Ω, so one weight for each feature.

    The parameters are those of :class:`GMLVQ`, but `omega_init` is the diagonal as a vector.
    `omega_` and `transform` list the features in order of relevance. It refuses `ignore` and
    `nuisance`, since a diagonal cannot cancel one feature by another.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gmlvq import GRLVQ
    >>> petals = GRLVQ().fit(*load_iris(return_X_y=True)).feature_importances_[2:]
    >>> bool(petals.sum() > 0.5)
    True
    """

    _metric = Diagonal

    def __init__(
        self,
        *,
        prototypes_per_class: _Counts = 1,
        activation: str | Callable = "sigmoid",
        gamma: _Gamma = 10.0,
        penalty: str | Penalty | None = "auto",
        beta: float | None = None,
        solver: str | Solver = "lbfgs",
        max_iter: int | None = None,
        tol: float = 1e-5,
        standardize: bool = True,
        prototypes_init: _Values = None,
        omega_init: _Values = None,
        ignore: _Values = None,
        class_weight: str | Mapping | None = None,
        calibration: str = "auto",
        empty_rows: str = "refuse",
        warm_start: bool = False,
        callback: Callable | None = None,
        verbose: bool | int = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(locals())


class GLVQ(Estimator):
    """Generalized LVQ: the Euclidean distance, so that only the prototypes are trained.

    The parameters are those of :class:`GMLVQ`. All features that vary are equally relevant, and so
    it refuses `ignore` and `nuisance`.

    Examples
    --------
    >>> from gmlvq import GLVQ
    >>> GLVQ().fit([[0.0], [1.0], [4.0], [5.0]], ["low", "low", "high", "high"]).predict([[2.0]]).tolist()
    ['low']
    """

    _metric = Euclidean

    def __init__(
        self,
        *,
        prototypes_per_class: _Counts = 1,
        activation: str | Callable = "sigmoid",
        gamma: _Gamma = 10.0,
        solver: str | Solver = "lbfgs",
        max_iter: int | None = None,
        tol: float = 1e-5,
        standardize: bool = True,
        prototypes_init: _Values = None,
        ignore: _Values = None,
        class_weight: str | Mapping | None = None,
        calibration: str = "auto",
        empty_rows: str = "refuse",
        warm_start: bool = False,
        callback: Callable | None = None,
        verbose: bool | int = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(locals())
