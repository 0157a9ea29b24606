//! Tables from files, Arrow streams and plain columns.

use std::path::PathBuf;

use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::SchemaRef;
use klump_table::{Cell, Cells, Column, Elements, ReadOptions};
use klump_workflow::files;
use numpy::{PyReadonlyArray1, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyFloat, PyList, PyString};

use crate::call::{Failure, detached, on_threads, parse};
use crate::matrix::{Matrix, cells};

/// What messages call a table that came from memory.
const IN_MEMORY: &str = "the data";

#[pyclass(frozen, module = "klump._core")]
pub(crate) struct Table(pub klump_table::Table);

#[derive(FromPyObject)]
enum Values<'py> {
    /// Of `str`, `float` and `None`, or of `bool` and `None`.
    Cells(Bound<'py, PyList>),
    Numbers(PyReadonlyArray1<'py, f64>),
    Vectors(Matrix<'py>),
}

impl Table {
    /// Applies those options for reading that also hold in memory.
    fn read_as(table: klump_table::Table, reading: &str) -> Result<Self, Failure> {
        let ReadOptions { decimal, skip_bad_rows, .. } = parse(reading)?;
        Ok(Self(table.with_decimal(decimal).skipping_bad_rows(skip_bad_rows)))
    }
}

#[pymethods]
impl Table {
    #[staticmethod]
    fn read(
        py: Python,
        paths: Vec<PathBuf>,
        options: &str,
        threads: Option<usize>,
    ) -> Result<Self, Failure> {
        let options = parse(options)?;
        Ok(Self(detached(py, on_threads(threads), |run| files::read(&paths, &options, run))?))
    }

    /// Whether a file's name says that it holds a table.
    #[staticmethod]
    fn is_named_by(path: PathBuf) -> bool {
        klump_table::is_table(&path)
    }

    /// Takes what an object's `__arrow_c_stream__` returns.
    #[staticmethod]
    fn from_arrow(
        py: Python,
        capsule: &Bound<PyCapsule>,
        reading: &str,
        threads: Option<usize>,
    ) -> Result<Self, Failure> {
        let (schema, batches) = arrow_batches(capsule)?;
        let table = detached(py, on_threads(threads), |run| {
            run.install(|| Ok(klump_table::Table::from_batches(IN_MEMORY, &schema, &batches)))
        })??;
        Self::read_as(table, reading)
    }

    /// Takes each column's name, its values, and whether it is declared categorical.
    #[staticmethod]
    fn from_columns(columns: Vec<(String, Values, bool)>, reading: &str) -> Result<Self, Failure> {
        let column =
            |(name, values, categorical): (String, Values, bool)| -> Result<Column, Failure> {
                let mut column = match values {
                    Values::Cells(list) => match list.extract::<Vec<Option<bool>>>() {
                        Ok(flags) => Column::flags(name, &flags),
                        Err(_) => Column::new(name, list_cells(&list)?),
                    },
                    Values::Numbers(array) => Column::new(name, cells(&array)?.to_vec().into()),
                    Values::Vectors(matrix) => Column::vectors(name, copied(&matrix)?),
                };
                column.categorical = categorical;
                Ok(column)
            };
        let table = klump_table::Table::new(
            IN_MEMORY,
            columns.into_iter().map(column).collect::<Result<_, _>>()?,
        )?;
        Self::read_as(table, reading)
    }

    #[staticmethod]
    fn from_documents(documents: &Bound<PyList>, reading: &str) -> Result<Self, Failure> {
        Self::read_as(
            klump_table::Table::from_documents(IN_MEMORY, list_cells(documents)?)?,
            reading,
        )
    }

    #[staticmethod]
    fn from_matrix(matrix: Matrix, reading: &str) -> Result<Self, Failure> {
        Self::read_as(klump_table::Table::from_matrix(IN_MEMORY, copied(&matrix)?)?, reading)
    }
}

/// Reads all of what an object's `__arrow_c_stream__` returns.
pub(crate) fn arrow_batches(capsule: &Bound<PyCapsule>) -> PyResult<(SchemaRef, Vec<RecordBatch>)> {
    let broken = |error| {
        PyValueError::new_err(format!("the Arrow stream cannot be read as a table: {error}"))
    };
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: a capsule of this name holds an `ArrowArrayStream`, by the Arrow PyCapsule interface. `from_raw`
    // moves it out and leaves a released one, which the capsule's destructor ignores.
    #[allow(unsafe_code)]
    let reader =
        unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr().cast()) }.map_err(broken)?;
    let schema = reader.schema();
    let batches: Vec<_> =
        capsule.py().detach(|| reader.collect::<Result<_, _>>()).map_err(broken)?;
    Ok((schema, batches))
}

fn list_cells(list: &Bound<PyList>) -> PyResult<Cells> {
    let mut cells = Cells::default();
    for item in list {
        if let Ok(text) = item.cast::<PyString>() {
            cells.push(Cell::Text(&text.to_string_lossy()));
        } else {
            cells.push(
                item.cast::<PyFloat>().map_or(Cell::Empty, |number| Cell::Number(number.value())),
            );
        }
    }
    Ok(cells)
}

fn copied(matrix: &Matrix) -> PyResult<klump_table::Matrix> {
    let (elements, width) = match matrix {
        Matrix::F64(array) => (Elements::F64(cells(array)?.to_vec()), array.shape()[1]),
        Matrix::F32(array) => (Elements::F32(cells(array)?.to_vec()), array.shape()[1]),
        Matrix::F16(array) => (Elements::F16(cells(array)?.to_vec()), array.shape()[1]),
        Matrix::U8(array) => (Elements::U8(cells(array)?.to_vec()), array.shape()[1]),
        Matrix::I8(array) => (Elements::I8(cells(array)?.to_vec()), array.shape()[1]),
        Matrix::Sparse(..) => {
            return Err(PyTypeError::new_err("a sparse matrix is not a table; use klump.KMeans"));
        }
    };
    if width == 0 {
        return Err(PyValueError::new_err("the array has no columns"));
    }
    Ok(klump_table::Matrix { elements, width })
}
