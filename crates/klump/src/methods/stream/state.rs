//! Any of the streaming methods behind one interface, for bindings and files.

use serde_json::{Value, json};

use super::{
    Birch, BirchTree, Chunks, CluStream, KMeansStream, MicroClusters, StreamLSearch,
    StreamingKMeans,
};
use crate::base::params::parse;
use crate::result::{Limits, Solver};
use crate::{Data, Error, Fit, Model, Result, Run, Stop, Warning};

/// A method in mid-stream.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, clippy::large_enum_variant)]
pub enum State {
    KMeans(KMeansStream),
    Birch(BirchTree),
    CluStream(MicroClusters),
    LSearch(Chunks),
}

impl State {
    /// Starts a method of the [catalogue](crate::catalog), with its parameters as JSON.
    pub fn start(method: &str, params: Value, n_cols: usize, seed: u64) -> Result<Self> {
        if n_cols == 0 {
            return Err(Error::Data("the rows have no columns".into()));
        }
        match method {
            StreamingKMeans::NAME => {
                parse::<StreamingKMeans>(params)?.start(n_cols, seed).map(Self::KMeans)
            }
            Birch::NAME => parse::<Birch>(params)?.start(n_cols).map(Self::Birch),
            CluStream::NAME => parse::<CluStream>(params)?.start(n_cols, seed).map(Self::CluStream),
            StreamLSearch::NAME => {
                parse::<StreamLSearch>(params)?.start(n_cols, seed).map(Self::LSearch)
            }
            _ => Err(Error::Parameter(format!("{method:?} is not a streaming method"))),
        }
    }

    /// Its name in the catalogue, and its parameters.
    pub fn method(&self) -> (&'static str, Value) {
        match self {
            Self::KMeans(stream) => (StreamingKMeans::NAME, json!(stream.params)),
            Self::Birch(tree) => (Birch::NAME, json!(tree.params)),
            Self::CluStream(micro) => (CluStream::NAME, json!(micro.params)),
            Self::LSearch(chunks) => (StreamLSearch::NAME, json!(chunks.params)),
        }
    }

    /// The rows taken so far, but for those of no weight, and their columns.
    pub fn shape(&self) -> (u64, usize) {
        match self {
            Self::KMeans(stream) => (stream.n_rows(), stream.coreset.n_cols),
            Self::Birch(tree) => (tree.n_rows, tree.n_cols),
            Self::CluStream(micro) => (micro.n_rows, micro.n_cols),
            Self::LSearch(chunks) => (chunks.kept.n_rows, chunks.n_cols),
        }
    }

    /// Changes the parameters, which only Birch allows.
    pub fn configure(&mut self, params: Value) -> Result<()> {
        let (method, old) = self.method();
        match (Self::start(method, params, self.shape().1, 0)?, self) {
            (Self::Birch(new), Self::Birch(tree)) => tree.configure(new.params),
            (new, _) if new.method().1 == old => {}
            _ => {
                return Err(Error::Parameter(format!(
                    "the stream was started with {old}; restore those, or start a new one"
                )));
            }
        }
        Ok(())
    }

    /// Adds rows. Faulty ones are found before any is added.
    pub fn insert(&mut self, data: &Data, times: Option<&[f64]>, run: &Run) -> Result<()> {
        match self {
            Self::KMeans(stream) => stream.insert(data, times, run),
            Self::Birch(_) if times.is_some() => Err(Error::Data("Birch takes no times".into())),
            Self::Birch(tree) => tree.insert(data, run),
            Self::CluStream(micro) => micro.insert(data, times, run),
            Self::LSearch(_) if times.is_some() => {
                Err(Error::Data("StreamLSearch takes no times".into()))
            }
            Self::LSearch(chunks) => chunks.insert(data, run),
        }
    }

    /// The clusters of all rows so far.
    pub fn model(&mut self, run: &Run) -> Result<Model> {
        match self {
            Self::KMeans(stream) => stream.model(run),
            Self::Birch(tree) => tree.model(run),
            Self::CluStream(micro) => micro.model(run),
            Self::LSearch(chunks) => chunks.model(run),
        }
    }

    /// Adds the first rows, and then labels them.
    pub fn fit(&mut self, data: &Data, times: Option<&[f64]>, run: &Run) -> Result<Fit> {
        self.insert(data, times, run)?;
        if let Self::Birch(tree) = self {
            tree.lower_threshold(data, run)?;
        }
        let mut fit = Fit::of(self.model(run)?, data, 1, Stop::Converged, run)?;
        fit.warnings.extend(self.warning(&fit.model));
        // Within one batch only the newest time is checked for being late, since rows come in any order.
        let newest = times.and_then(|times| times.iter().copied().reduce(f64::max));
        fit.warnings.extend(newest.and_then(|time| self.time_warning(time)));
        Ok(match self {
            Self::KMeans(stream) => fit.made_by(&stream.params),
            Self::Birch(tree) => fit.made_by(&tree.params),
            Self::CluStream(micro) => fit.made_by(&micro.params),
            Self::LSearch(chunks) => fit.made_by(&chunks.params),
        })
    }

    /// Any warning about the times of the last batch, which ended with this one.
    pub fn time_warning(&self, time: f64) -> Option<Warning> {
        match self {
            Self::KMeans(stream) => stream.time_warning(time),
            Self::Birch(_) | Self::LSearch(_) => None,
            Self::CluStream(micro) => micro.time_warning(),
        }
    }

    /// How `model` differs from what was asked for, if it does.
    pub fn warning(&self, model: &Model) -> Option<Warning> {
        if let Self::Birch(tree) = self {
            let (found, n_clusters) = (model.n_clusters(), tree.params.n_clusters?);
            let too_few = Warning::FewSubclusters { found, n_clusters };
            return (found < n_clusters).then_some(too_few).or_else(|| tree.warning());
        }
        let weights = model.details().reals("cluster_weights").ok()?;
        let (distinct, n_clusters) = (weights.iter().filter(|&&w| w > 0.0).count(), weights.len());
        (distinct < n_clusters).then_some(Warning::FewDistinctRows { distinct, n_clusters })
    }
}

impl Solver for StreamingKMeans {
    const NAME: &'static str = "streaming";
    const FILLS_CLUSTERS: bool = false;

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, None)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        State::KMeans(self.start(data.n_cols(), run.seed())?).fit(data, None, run)
    }
}

impl Solver for Birch {
    const NAME: &'static str = "birch";
    const FILLS_CLUSTERS: bool = false;

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, None)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        State::Birch(self.start(data.n_cols())?).fit(data, None, run)
    }
}

impl Solver for CluStream {
    const NAME: &'static str = "clustream";
    const FILLS_CLUSTERS: bool = false;

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, None)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        State::CluStream(self.start(data.n_cols(), run.seed())?).fit(data, None, run)
    }
}

impl Solver for StreamLSearch {
    const NAME: &'static str = "lsearch";
    const FILLS_CLUSTERS: bool = false;

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, None)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        State::LSearch(self.start(data.n_cols(), run.seed())?).fit(data, None, run)
    }
}
