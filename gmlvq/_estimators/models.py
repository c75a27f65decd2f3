"""The four models. They differ only in the shape of Ω."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from .._core import Seed
from .._core.metric import Diagonal, Fixed, Local, Shared
from ..penalties import Penalty
from ..solvers import Solver
from .base import Estimator

_Gamma = float | Sequence[float] | None


class GMLVQ(Estimator):
    """Generalized Matrix Learning Vector Quantization.

    A sample gets the class of the nearest prototype under the distance
    ``‖omega_ ((x − w) / scale_)‖²``. Training minimises the mean of φ(e), with
    e = (d₊ − d₋)/(d₊ + d₋), under a penalty on Ω.

    Parameters
    ----------
    prototypes_per_class : int or mapping from label to int
        One starts at the class mean, several at k-means centres of the class.
    n_components : int, optional
        The rows of Ω. None is the rank of the centred data, or with "sparse" one less than the prototypes.
        Under "auto" too, no more rows than that are trained, and the others are zero.
    gamma : float, sequence of floats or None
        The steepness of the sigmoid φ. A sequence anneals through its values, and None makes
        φ the identity.
    penalty : {"auto", "sparse", "nuclear", "logdet", "scad"}, Penalty or None
        "auto" is the noise margin, :class:`~gmlvq.penalties.Sparse`, at a mild strength that the data
        bear. That needs `fit`, and BFGS or L-BFGS; otherwise "auto" is no penalty. "sparse" is four times
        as strong: it keeps fewer features, and the others may be NaN in the samples to predict. None is the
        thesis's model, and "nuclear" the paper's. The last three names stand for slightly smoothed
        forms of the classes in :mod:`gmlvq.penalties`.
    beta : float, optional
        The penalty's weight. None is the penalty's ``default_beta``; with "sparse" that is 1, or less if
        the data do not bear so much noise, and more keeps fewer features. With the nuclear norm, a positive
        weight favours low rank and a negative one opposes it. "auto" has no weight to set, so with a `beta`
        it stands for "nuclear".
    solver : {"lbfgs", "bfgs", "sgd", "vsgd-l", "vsgd-b1", "vsgd-b2", "waypoint"} or Solver
        See :mod:`gmlvq.solvers`.
    max_iter : int, optional
        Iterations or epochs for each value of γ. None is 1000 for BFGS and L-BFGS, 200 for
        waypoint descent and 100 for the stochastic solvers.
    tol : float
        Stop when five iterations have changed the cost by less than this. The noise margin descends in
        rounds, until one changes the cost by less than 200 times this share of its lead over guessing.
    standardize : bool
        Measure each column in standard deviations. Relevances mean nothing across unequal units.
    precondition : bool
        Let BFGS and L-BFGS work in whitened coordinates. The objective stays the same. The noise margin
        always does.
    prototypes_init : array of shape (L, N), optional
        Starting prototypes in the data's units, grouped by class in sorted order.
    omega_init : array of shape (M, N), optional
        The starting Ω, for the columns divided by `scale_`. Parts of either start that lie outside
        the span of the data are dropped.
    ignore : array of shape (N,) or (n_directions, N), optional
        Directions in the data's units, such as the shift between two sites. Adding any multiple of one
        to a row without gaps changes no output. The names of a Series or a DataFrame are matched to
        the table's. To have such directions learned, pass `nuisance` to `fit`.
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
    verbose : bool
        Show a progress bar.
    random_state : int, RandomState or Generator, optional
        Seeds k-means and the stochastic solvers. Nothing else is random.

    Attributes
    ----------
    classes_ : array of shape (K,)
        The labels, sorted.
    prototypes_ : array of shape (L, N)
        In the data's units; sorted by class, and within it by the first column that varies.
    prototype_labels_ : array of shape (L,)
        Their labels.
    scale_ : array of shape (N,)
        The standard deviations; one for a constant column, and all ones without `standardize`.
    ignored_ : array of shape (n_directions, N)
        The directions that it ignores, in the data's units: those given, and then those learned.
    temperature_, tail_ : float
        The T and the s of `predict_proba`. Without `standardize`, they are in units of the widest
        feature's variance. A model that `partial_fit` began has an infinite tail.
    class_factors_ : array of shape (2, K), or None
        None, except in a model that was stored in format 2 and keeps the probabilities that it had.
    cost_history_ : array
        The objective, penalty included, at the start and after each iteration. Under the noise margin
        all entries but the last are upper bounds, and the last is from before the prototypes were drawn back.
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

    _metric = Shared

    def __init__(
        self,
        *,
        prototypes_per_class: int | Mapping[Any, int] = 1,
        n_components: int | None = None,
        gamma: _Gamma = 10.0,
        penalty: str | Penalty | None = "auto",
        beta: float | None = None,
        solver: str | Solver = "lbfgs",
        max_iter: int | None = None,
        tol: float = 1e-5,
        standardize: bool = True,
        precondition: bool = True,
        prototypes_init: ArrayLike | None = None,
        omega_init: ArrayLike | None = None,
        ignore: ArrayLike | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        calibration: str = "auto",
        empty_rows: str = "refuse",
        warm_start: bool = False,
        verbose: bool | int = False,
        random_state: Seed = None,
    ) -> None:
        self.prototypes_per_class = prototypes_per_class
        self.n_components = n_components
        self.gamma = gamma
        self.penalty = penalty
        self.beta = beta
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.standardize = standardize
        self.precondition = precondition
        self.prototypes_init = prototypes_init
        self.omega_init = omega_init
        self.ignore = ignore
        self.class_weight = class_weight
        self.calibration = calibration
        self.empty_rows = empty_rows
        self.warm_start = warm_start
        self.verbose = verbose
        self.random_state = random_state


class LGMLVQ(Estimator):
    """GMLVQ with local metrics: each prototype, or each class, has an Ω of its own.

    Each Λ has trace one. `omega_`, `lambda_` and `eigenvalues_` gain a first axis that runs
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
        prototypes_per_class: int | Mapping[Any, int] = 1,
        matrix_per: str = "prototype",
        n_components: int | None = None,
        gamma: _Gamma = 10.0,
        penalty: str | Penalty | None = "auto",
        beta: float | None = None,
        solver: str | Solver = "lbfgs",
        max_iter: int | None = None,
        tol: float = 1e-5,
        standardize: bool = True,
        precondition: bool = True,
        prototypes_init: ArrayLike | None = None,
        omega_init: ArrayLike | None = None,
        ignore: ArrayLike | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        calibration: str = "auto",
        empty_rows: str = "refuse",
        warm_start: bool = False,
        verbose: bool | int = False,
        random_state: Seed = None,
    ) -> None:
        self.prototypes_per_class = prototypes_per_class
        self.matrix_per = matrix_per
        self.n_components = n_components
        self.gamma = gamma
        self.penalty = penalty
        self.beta = beta
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.standardize = standardize
        self.precondition = precondition
        self.prototypes_init = prototypes_init
        self.omega_init = omega_init
        self.ignore = ignore
        self.class_weight = class_weight
        self.calibration = calibration
        self.empty_rows = empty_rows
        self.warm_start = warm_start
        self.verbose = verbose
        self.random_state = random_state


class GRLVQ(Estimator):
    """Generalized Relevance LVQ: a diagonal Ω, so one weight for each feature.

    The parameters are those of :class:`GMLVQ`, but `omega_init` is the diagonal as a vector.
    `omega_` and `transform` list the features in order of relevance. It refuses `ignore` and
    `nuisance`, since a diagonal cannot cancel one column by another.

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
        prototypes_per_class: int | Mapping[Any, int] = 1,
        gamma: _Gamma = 10.0,
        penalty: str | Penalty | None = "auto",
        beta: float | None = None,
        solver: str | Solver = "lbfgs",
        max_iter: int | None = None,
        tol: float = 1e-5,
        standardize: bool = True,
        prototypes_init: ArrayLike | None = None,
        omega_init: ArrayLike | None = None,
        ignore: ArrayLike | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        calibration: str = "auto",
        empty_rows: str = "refuse",
        warm_start: bool = False,
        verbose: bool | int = False,
        random_state: Seed = None,
    ) -> None:
        self.prototypes_per_class = prototypes_per_class
        self.gamma = gamma
        self.penalty = penalty
        self.beta = beta
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.standardize = standardize
        self.prototypes_init = prototypes_init
        self.omega_init = omega_init
        self.ignore = ignore
        self.class_weight = class_weight
        self.calibration = calibration
        self.empty_rows = empty_rows
        self.warm_start = warm_start
        self.verbose = verbose
        self.random_state = random_state


class GLVQ(Estimator):
    """Generalized LVQ: the Euclidean distance, so that only the prototypes are trained.

    The parameters are those of :class:`GMLVQ`. All columns that vary are equally relevant, and so
    it refuses `ignore` and `nuisance`.

    Examples
    --------
    >>> from gmlvq import GLVQ
    >>> GLVQ().fit([[0.0], [1.0], [4.0], [5.0]], ["low", "low", "high", "high"]).predict([[2.0]]).tolist()
    ['low']
    """

    _metric = Fixed

    def __init__(
        self,
        *,
        prototypes_per_class: int | Mapping[Any, int] = 1,
        gamma: _Gamma = 10.0,
        solver: str | Solver = "lbfgs",
        max_iter: int | None = None,
        tol: float = 1e-5,
        standardize: bool = True,
        prototypes_init: ArrayLike | None = None,
        ignore: ArrayLike | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        calibration: str = "auto",
        empty_rows: str = "refuse",
        warm_start: bool = False,
        verbose: bool | int = False,
        random_state: Seed = None,
    ) -> None:
        self.prototypes_per_class = prototypes_per_class
        self.gamma = gamma
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.standardize = standardize
        self.prototypes_init = prototypes_init
        self.ignore = ignore
        self.class_weight = class_weight
        self.calibration = calibration
        self.empty_rows = empty_rows
        self.warm_start = warm_start
        self.verbose = verbose
        self.random_state = random_state
