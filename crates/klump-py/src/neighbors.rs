//! The search for neighbours, and the maps that are made with it.

use klump::{MapInit, NearestNeighbors, NeighborIndex, Neighbors, Run, UMAP};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::call::{Failure, detached, on_threads, parse};
use crate::fork::NoFork;
use crate::matrix::{Matrix, cells};

type Array<'py, T> = Bound<'py, PyArray1<T>>;
/// The offsets, rows and distances of compressed sparse rows.
type Found<'py> = (Array<'py, i64>, Array<'py, i64>, Array<'py, f64>);

/// The indexed rows, any other queries, whether to be exact, and the threads.
#[derive(FromPyObject)]
pub(crate) struct Question<'py>(Matrix<'py>, Option<Matrix<'py>>, bool, Option<usize>);

/// An index whose rows Python keeps, and passes with each question.
#[pyclass(frozen, module = "klump._core")]
pub(crate) struct Index(NeighborIndex);

impl Index {
    fn ask<T: Send>(
        &self,
        py: Python,
        Question(rows, queries, is_exact, threads): Question,
        job: impl FnOnce(NearestNeighbors, Option<&klump::Data>, &Run) -> klump::Result<T> + Send,
    ) -> Result<T, Failure> {
        let index = self.0.attach(&rows.data(&None)?)?;
        let index = if is_exact { index } else { index.approximate() };
        let queries = queries.as_ref().map(|queries| queries.data(&None)).transpose()?;
        let _no_fork = NoFork::new(py);
        Ok(detached(py, on_threads(threads), |run| job(index, queries.as_ref(), run))?)
    }
}

#[pymethods]
impl Index {
    #[new]
    fn new(
        py: Python,
        rows: Matrix,
        metric: &str,
        threads: Option<usize>,
    ) -> Result<Self, Failure> {
        #[derive(serde::Deserialize)]
        struct Params {
            metric: klump::NeighborMetric,
        }
        let Params { metric } = klump::catalog::parse(serde_json::json!({"metric": metric}))?;
        let data = rows.data(&None)?;
        Ok(Self(detached(py, on_threads(threads), |run| {
            NearestNeighbors::new(&data, metric, run).map(NearestNeighbors::detach)
        })?))
    }

    fn nearest<'py>(
        &self,
        py: Python<'py>,
        question: Question,
        count: usize,
    ) -> Result<Found<'py>, Failure> {
        Ok(found(
            py,
            self.ask(py, question, |index, queries, run| index.nearest(queries, count, run))?,
        ))
    }

    fn within<'py>(
        &self,
        py: Python<'py>,
        question: Question,
        radius: f64,
    ) -> Result<Found<'py>, Failure> {
        Ok(found(
            py,
            self.ask(py, question, |index, queries, run| index.within(queries, radius, run))?,
        ))
    }

    fn outlier_factors<'py>(
        &self,
        py: Python<'py>,
        question: Question,
        count: usize,
    ) -> Result<Array<'py, f64>, Failure> {
        Ok(self
            .ask(py, question, |index, queries, run| index.outlier_factors(queries, count, run))?
            .into_pyarray(py))
    }

    fn lay_out<'py>(
        &self,
        py: Python<'py>,
        question: Question,
        params: &str,
        start: Option<PyReadonlyArray2<f64>>,
        seed: u64,
    ) -> Result<Array<'py, f32>, Failure> {
        let mut umap: UMAP = parse(params)?;
        if let Some(start) = start {
            umap.init = MapInit::Places(cells(&start)?.to_vec());
        }
        let places = self.ask(py, question, |index, _, run| {
            Ok(umap.fit_indexed(index, &run.clone().with_seed(seed))?.embedding().to_vec())
        })?;
        Ok(places.into_pyarray(py))
    }

    fn place<'py>(
        &self,
        py: Python<'py>,
        question: Question,
        params: &str,
        embedding: PyReadonlyArray2<f32>,
    ) -> Result<Array<'py, f32>, Failure> {
        let (umap, embedding): (UMAP, _) = (parse(params)?, cells(&embedding)?.to_vec());
        let places = self.ask(py, question, |index, rows, run| {
            let map = umap.restore(index, embedding)?;
            rows.map_or_else(|| Ok(map.embedding().to_vec()), |rows| map.transform(rows, run))
        })?;
        Ok(places.into_pyarray(py))
    }
}

fn found(py: Python<'_>, Neighbors { offsets, rows, distances, .. }: Neighbors) -> Found<'_> {
    let offsets = PyArray1::from_iter(py, offsets.into_iter().map(|offset| offset as i64));
    (offsets, PyArray1::from_iter(py, rows.into_iter().map(i64::from)), distances.into_pyarray(py))
}
