"""The steps from a file to X and y."""

from os import PathLike
from typing import Any

from .contents import read_contents
from .features import as_features, as_nuisance, row_index
from .labels import as_classes, check_labels_like_gaps, read_labels, warn_of_lone_labels
from .lines import read_lines
from .measurements import check_measurements
from .notation import check_notation
from .roles import Headers, assign_roles
from .sheet import as_sheet
from .strays import check_stray_rows


def read_table(
    path: str | PathLike[str],
    label: str,
    drop: Headers = (),
    *,
    encode: Headers = (),
    keep: Headers = (),
    nuisance: Headers | None = None,
    transpose: bool = False,
    **options: Any,
) -> tuple[Any, ...]:
    """Read measurements and their classes from a CSV file or a workbook.

    Empty rows and columns are left out, and an unnamed first column is taken for row names.
    Whatever could be misread is refused, with the option that settles it: a title, a row of
    units or totals, a line with too few or too many fields, a repeated header, text, a column
    that identifies the samples, a code for gaps such as -999, an empty label, and labels that
    differ only in case. Messages number the rows as a spreadsheet does. A label that occurs only once gets a warning.

    Parameters
    ----------
    path : str or path
        A workbook if its suffix says so, as ``.xlsx`` does, and otherwise delimited text.
    label : str
        The header of the classes. Here and below, case and surrounding spaces do not matter.
        ``None``, ``NA`` and ``null`` are classes like any other. But R writes a missing label as
        ``NA``, so ``NA``, ``N/A``, ``n/a`` or ``NULL`` is refused as a label if the same spelling
        marks gaps among the measurements.
    drop : list of str
        Columns that are not measurements, such as an identifier.
    encode : list of str
        Columns of categories. Each category becomes a column of zeros and ones; a gap is a gap
        in all of them. Categories keep their case: the genotypes ``AA``, ``Aa`` and ``aa`` differ.
    keep : list of str
        Columns that are measurements, although they look like identifiers or seem to hold a code
        for gaps. Such a code is -99, -999, -9999, 9999 or 99999, if it occurs more than once and
        lies more than 20 standard deviations of the other values away from all of them.
    nuisance : list of str, optional
        Columns such as the site or the age, to be set apart from X and returned as a third value.
        They are read as numbers, unless they hold only text or are also named in `encode`.
    transpose : bool
        Whether the samples are in columns, under their names, as MetaboAnalyst saves them.
    **options
        For :func:`pandas.read_csv` or :func:`pandas.read_excel`, such as ``decimal``,
        ``thousands``, ``na_values``, ``encoding``, ``sep``, ``skiprows``, ``skipfooter`` and
        ``sheet_name``. Text is taken to be UTF-8, and pandas tells the separator from the header.
        There is no ``dtype``.

    Returns
    -------
    X : DataFrame
        Floats, with NaN for an empty cell, ``NA``, ``n/a`` and the like. Its index is the file's
        row names, if it has any.
    y : Series
        The classes, as whole numbers or booleans if all of them are, and otherwise as text.
    nuisance : DataFrame or None
        Only if `nuisance` is given; None for an empty list. It is ready for `fit` and `validate`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from gmlvq.datasets import read_table
    >>> folder = TemporaryDirectory()
    >>> path = Path(folder.name, "patients.csv")
    >>> _ = path.write_text('''ID;Age;CRP;Sex;Diagnosis
    ... P1;41,5;<0,1;f;None
    ... P2;63;12,5;m;Sepsis
    ... P3;58;7;f;Sepsis''')
    >>> read_table(path, label="diagnosis", drop=["id"])
    Traceback (most recent call last):
    ValueError: Column 'Age' holds '41,5' in row 2. Pass decimal=','.
    >>> read_table(path, label="diagnosis", drop=["id"], decimal=",")
    Traceback (most recent call last):
    ValueError: Column 'CRP' holds text, such as '<0,1' in row 2.
    Column 'Sex' holds text, such as 'f' in row 2.
    Write numbers in the place of stray entries, or make them gaps: add na_values=['<0,1'].
    To leave out the columns of text, add drop=['Sex']. Write measurements as plain numbers.
    To give each category a column of zeros and ones, add encode=['Sex'].
    >>> X, y = read_table(path, label="diagnosis", drop=["id"], decimal=",", na_values=["<0,1"], encode=["sex"])
    >>> X
        Age   CRP  Sex=f  Sex=m
    0  41.5   NaN    1.0    0.0
    1  63.0  12.5    0.0    1.0
    2  58.0   7.0    1.0    0.0
    >>> y.tolist()
    ['None', 'Sepsis', 'Sepsis']
    >>> folder.cleanup()
    """
    lines = read_lines(path, options)
    sheet = as_sheet(lines, label, transpose)
    contents = read_contents(sheet, options)
    roles = assign_roles(contents, label, drop, encode, keep, () if nuisance is None else nuisance)

    labels = read_labels(contents.column(roles.label), label)
    check_stray_rows(contents, roles, labels)
    check_labels_like_gaps(contents, roles, labels)
    y = as_classes(contents, roles, labels)

    check_notation(contents, roles, options)
    check_measurements(contents, roles)
    X = as_features(contents, roles)

    warn_of_lone_labels(sheet, y)
    index = row_index(contents, roles)
    if nuisance is None:
        return X.set_axis(index), y.set_axis(index)
    set_apart = as_nuisance(contents, roles).set_axis(index) if roles.nuisances else None
    return X.set_axis(index), y.set_axis(index), set_apart
