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
        The number of rows of Ω. By default it is the rank of the centred data, or L − 1 with
        ``penalty="sparse"``, for L prototypes. The penalties "auto" and "sparse" use at most L − 1 rows, and
        leave any others zero.
    activation : {"sigmoid", "swish", "softplus"} or callable
        φ(e), which is 1/(1 + exp(−γe)), e/(1 + exp(−γe)) or ln(1 + exp(γe)), in that order. A function of your
        own takes an array e and returns the pair φ(e), φ′(e). Only the sigmoid works with `partial_fit` and the
        stochastic solvers. Swish has its minimum at e = −1.28/γ, so it gives no reward for a lower e.
    gamma : float, sequence of floats or None
        The steepness γ. A sequence anneals through its values, and None turns the sigmoid into the identity.
    penalty : {"auto", "sparse", "nuclear", "logdet", "scad"}, Penalty or None
        The regularisation. "auto" and "sparse" are an elastic net, which sets the relevance of most useless
        features to zero. The book calls it the noise margin; see :class:`~gmlvq.penalties.Sparse`. "auto" is
        mild, and aims at a low error rate. "sparse" is four times as strong, and aims at few features; a sample
        to predict then needs values for those features alone. Both need the solver "lbfgs" or "bfgs". With
        another solver, or in `partial_fit`, "auto" means no penalty.

        None is no penalty, as in the thesis. "nuclear", which is the paper's penalty, "logdet" and "scad" stand
        for the classes in :mod:`gmlvq.penalties`, slightly smoothed where they are not differentiable.
    beta : float, optional
        The penalty's weight, by default its ``default_beta``. With "sparse", a greater weight keeps fewer
        features. There the default is 1, lowered if so strong a penalty would harm a ridge regression on the
        same data. With "nuclear", a positive weight favours low rank and a negative one opposes it. If you set
        `beta` and leave `penalty` at "auto", the penalty is "nuclear".
    solver : {"lbfgs", "bfgs", "sgd", "vsgd-l", "vsgd-b1", "vsgd-b2", "waypoint"} or Solver
        See :mod:`gmlvq.solvers`.
    max_iter : int, optional
        Iterations or epochs for each value of γ. None is 1000 for BFGS and L-BFGS, 200 for
        waypoint descent and 100 for the stochastic solvers.
    tol : float
        Stop when five iterations have changed the cost by less than this. The penalties "auto" and "sparse"
        train in rounds of twelve iterations, and stop when a round changes the cost by less than 200 · tol ·
        (φ(0) − cost).
    standardize : bool
        Measure each feature in standard deviations. Relevances mean nothing across unequal units.
    precondition : bool
        Let BFGS and L-BFGS work in whitened coordinates, which is faster and leaves the objective as it is. The
        penalties "auto" and "sparse" whiten in any case.
    prototypes_init : array of shape (L, N), optional
        The initial prototypes in the data's units, grouped by class in sorted order.
    omega_init : array of shape (M, N), optional
        The initial Ω, for the features divided by `scale_`. It is projected on the span of the data, and so is
        `prototypes_init`.
    ignore : array of shape (N,) or (n_directions, N), optional
        Directions in the data's units, such as the shift between two sites. Adding any multiple of one
        to a complete sample changes no output. The names of a Series or a DataFrame are matched to
        those of X. To have such directions learned, pass `nuisance` to `fit`.
    class_weight : "balanced" or mapping from label to float, optional
        Multiplies the sample weights. The probabilities then describe the weighted classes.
    calibration : {"auto", "held-out", "training"}
        The samples that calibrate the probabilities. "held-out" trains two further models, each on half of the
        samples, and tests each on the other half. "auto" is the same. "training" saves that time, but is
        overconfident if there are few samples per feature. The predictions are the same in every case.
    empty_rows : {"refuse", "mean"}
        What to do with a sample to predict in which every feature that the model uses is missing. "refuse"
        raises an error, and "mean" predicts as for the mean training sample. "mean" also silences the warning
        for a sample whose missing features hold most of the relevance. Choose it if the model has few features
        and missing values are common.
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
        None, except in a model from release 1.1, whose probabilities have another form. See the page on the
        file format.
    cost_history_ : array
        The objective, penalty included, at the start and after each iteration. With the penalties "auto" and
        "sparse", all entries but the last are upper bounds on it. Those penalties end by moving the prototypes
        towards their samples, which changes no prediction and is not recorded here.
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
    over the matrices, and `feature_importances_` and `transform` refer to the mean Λ. The penalties "auto" and
    "sparse" act on the mean Λ too, and "auto" is a quarter as strong as in GMLVQ. Any other penalty is averaged
    over the matrices.

    Other parameters are those of :class:`GMLVQ`, and `omega_init` may be one matrix or a stack.

    Parameters
    ----------
    matrix_per : {"prototype", "class"}
        Whether each prototype has its own matrix, or those of a class share one.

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
