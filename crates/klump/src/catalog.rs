//! Every method, with the schema of its parameters.
//!
//! The command line's flags, the Python classes and the manual's tables are all derived from
//! here, so a parameter is written once, on its struct.
//!
//! ```
//! use klump::{Data, catalog};
//!
//! let params = serde_json::json!({"n_clusters": 2, "effort": "fast"});
//! let kmeans = catalog::find("kmeans")?.configure(params)?;
//! assert_eq!(kmeans.fit(&Data::new(&[0.0, 1.0, 10.0], 1)?)?.sizes, [2, 1]);
//! # Ok::<(), klump::Error>(())
//! ```

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use self::ClusterCount::{Found, Optional};
pub use crate::base::params::parse;
use crate::result::{Choice, Solver};
use crate::select::ChooseK;
use crate::{Algorithm, Data, Error, KMeans, Metric, Result, Run};

static METHODS: &[Method] = &[
    Method::of::<crate::AutoCluster>("AutoCluster").sparse().k(Optional),
    Method::of::<KMeans>("KMeans").sparse().lloyd(),
    Method::of::<crate::SphericalKMeans>("SphericalKMeans").sparse().cosine().lloyd(),
    Method::of::<crate::MiniBatchKMeans>("MiniBatchKMeans").sparse().means(),
    Method::of::<crate::GlobalKMeans>("GlobalKMeans").means(),
    Method::of::<crate::GlobalMiniBatchKMeans>("GlobalMiniBatchKMeans").means(),
    Method::of::<crate::BalancedKMeans>("BalancedKMeans"),
    Method::of::<crate::BisectingKMeans>("BisectingKMeans").sparse(),
    Method::of::<crate::RPKM>("RPKM"),
    Method::of::<crate::TriLevelKMeans>("TriLevelKMeans").lloyd(),
    Method::of::<crate::BiLayerKMeans>("BiLayerKMeans"),
    Method::of::<crate::SubspaceKMeans>("SubspaceKMeans"),
    Method::of::<crate::KMedoids>("KMedoids").sparse(),
    Method::of::<crate::KMedians>("KMedians"),
    Method::of::<crate::KCenter>("KCenter"),
    Method::of::<crate::AffinityPropagation>("AffinityPropagation").pairwise().sparse().k(Optional),
    Method::of::<crate::MEAP>("MEAP").pairwise().sparse().k(Optional),
    Method::of::<crate::FRSDE>("FRSDE").k(Optional),
    Method::of::<crate::FRSMEAP>("FRSMEAP").k(Optional),
    Method::of::<crate::HDBSCAN>("HDBSCAN").k(Found).noise().centerless().sparse(),
    Method::of::<crate::DBSCAN>("DBSCAN").k(Found).noise().centerless().sparse(),
    Method::of::<crate::OPTICS>("OPTICS").k(Found).noise().centerless().sparse().unweighted(),
    Method::of::<crate::MeanShift>("MeanShift").k(Found),
    Method::of::<crate::AgglomerativeClustering>("AgglomerativeClustering")
        .k(Optional)
        .centerless(),
    Method::of::<crate::SpanningTreeCut>("SpanningTreeCut").k(Optional).centerless().sparse(),
    Method::of::<crate::SpectralClustering>("SpectralClustering")
        .k(Optional)
        .centerless()
        .sparse()
        .unweighted(),
    Method::of::<crate::Leiden>("Leiden").k(Found).centerless().sparse().unweighted(),
    Method::of::<crate::GaussianMixture>("GaussianMixture").soft(),
    Method::of::<crate::FuzzyCMeans>("FuzzyCMeans").soft(),
    Method::of::<crate::MEC>("MEC").soft(),
    Method::of::<crate::WCoMEC>("WCoMEC").views().soft(),
    Method::of::<crate::CoMEC>("CoMEC").views().soft(),
    Method::of::<crate::CoFKM>("CoFKM").views().soft(),
    Method::of::<crate::TWKMeans>("TWKMeans").views(),
    Method::of::<crate::CombKM>("CombKM").views(),
    Method::of::<crate::LSSMTC>("LSSMTC").views().transductive(),
    Method::of::<crate::DRCC>("DRCC").views().transductive().pairwise().unweighted(),
    Method::of::<crate::StreamingKMeans>("StreamingKMeans"),
    Method::of::<crate::Birch>("Birch").sparse(),
    Method::of::<crate::CluStream>("CluStream"),
    Method::of::<crate::StreamLSearch>("StreamLSearch"),
];

/// All methods, the default first.
pub fn methods() -> &'static [Method] {
    METHODS
}

/// The method with this name.
pub fn find(name: &str) -> Result<&'static Method> {
    METHODS.iter().find(|method| method.name == name).ok_or_else(|| {
        let names: Vec<_> = METHODS.iter().map(|method| method.name).collect();
        Error::Parameter(format!("there is no method {name:?}; choose from {}", names.join(", ")))
    })
}

/// Where a method's number of clusters comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ClusterCount {
    /// It needs `n_clusters`, which [`Method::choose_k`] can search for.
    Given,
    /// It takes `n_clusters`, and finds a number itself when that is null.
    Optional,
    /// It always finds the number, and has no such parameter.
    Found,
}

/// What a method can do.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Capabilities {
    /// It takes sparse rows.
    pub sparse: bool,
    /// It takes row weights.
    pub weights: bool,
    /// Its model labels new rows.
    pub predict: bool,
    /// Where its number of clusters comes from.
    pub k: ClusterCount,
    /// Its clusters have centres, and its fit an inertia.
    pub centers: bool,
    /// It may leave rows in no cluster, as [`NOISE`](crate::NOISE).
    pub noise: bool,
    /// Its model gives degrees of membership.
    pub soft: bool,
    /// It compares all pairs of rows, so that its time grows with their square.
    pub pairwise: bool,
    /// It takes groups of columns as views.
    pub views: bool,
    /// Its model is only the means of its clusters, which a [`Step`](crate::kmeans::step::Step) over more rows improves.
    pub means: bool,
    /// It ends in Lloyd's iteration, whose steps its `tol` and `max_iter` govern.
    pub lloyd: bool,
}

/// One entry of the catalogue.
#[derive(Debug)]
pub struct Method {
    /// Its name on the command line and in model files.
    pub name: &'static str,
    /// Its name in Rust and Python.
    pub class: &'static str,
    /// How it compares rows.
    pub metric: Metric,
    /// What it can do.
    pub capabilities: Capabilities,
    schema: fn() -> Value,
    configure: fn(Value) -> Result<Box<dyn Algorithm>>,
}

impl Method {
    /// A Euclidean method for dense rows, which takes weights and predicts.
    const fn of<A: Solver + JsonSchema + DeserializeOwned>(class: &'static str) -> Self {
        Self {
            name: A::NAME,
            class,
            metric: Metric::Euclidean,
            capabilities: Capabilities {
                sparse: false,
                weights: true,
                predict: true,
                k: ClusterCount::Given,
                noise: false,
                centers: true,
                soft: false,
                pairwise: false,
                views: false,
                means: false,
                lloyd: false,
            },
            schema: schema_of::<A>,
            configure: configure::<A>,
        }
    }

    const fn cosine(self) -> Self {
        Self { metric: Metric::Cosine, ..self }
    }

    const fn sparse(mut self) -> Self {
        self.capabilities.sparse = true;
        self
    }

    const fn k(mut self, k: ClusterCount) -> Self {
        self.capabilities.k = k;
        self
    }

    const fn centerless(mut self) -> Self {
        self.capabilities.centers = false;
        self
    }

    const fn noise(mut self) -> Self {
        self.capabilities.noise = true;
        self
    }

    const fn pairwise(mut self) -> Self {
        self.capabilities.pairwise = true;
        self
    }

    const fn views(mut self) -> Self {
        self.capabilities.views = true;
        self
    }

    const fn means(mut self) -> Self {
        self.capabilities.means = true;
        self
    }

    const fn lloyd(mut self) -> Self {
        self.capabilities.lloyd = true;
        self.means()
    }

    const fn transductive(mut self) -> Self {
        self.capabilities.predict = false;
        self
    }

    const fn soft(mut self) -> Self {
        self.capabilities.soft = true;
        self
    }

    const fn unweighted(mut self) -> Self {
        self.capabilities.weights = false;
        self
    }

    /// The JSON Schema of its parameters: `description` and `properties`. A
    /// parameter in the units of the data has `"unit": "distance"`.
    pub fn schema(&self) -> Value {
        (self.schema)()
    }

    /// The method with the parameters in a JSON object; those left out take their defaults.
    pub fn configure(&self, params: Value) -> Result<Box<dyn Algorithm>> {
        (self.configure)(params)
    }

    /// Chooses the number of clusters among `ks`, and fits it with the other `params`. Unless the
    /// method has a search of its own, the sweep of [`ChooseK`] decides.
    pub fn choose_k(
        &self,
        params: &Map<String, Value>,
        ks: Option<Vec<usize>>,
        data: &Data,
        run: &Run,
    ) -> Result<Choice> {
        if self.capabilities.k == Found {
            return Err(Error::Parameter(format!(
                "{} finds the number of clusters itself, and takes none",
                self.name
            )));
        }
        let with_k = |k: usize| {
            let mut params = params.clone();
            params.insert("n_clusters".into(), k.into());
            self.configure(params.into())
        };
        // Bad parameters are refused before the search, not after it.
        let algorithm = with_k(1)?;
        if let Some(choice) = algorithm.choose_k(ks.as_deref(), data, run)? {
            return Ok(choice);
        }
        let resolved = algorithm.params();
        // A method may take its metric as a parameter.
        let metric = if resolved["metric"] == "cosine" { Metric::Cosine } else { self.metric };
        let mut choice = ChooseK { ks, metric }.choose(data, run)?;
        // The sweep's own partition is at least as good as a cold start of default k-means.
        if resolved != KMeans::new(1).params() {
            choice.fit = with_k(choice.fit.sizes.len())?.fit_with(data, run)?;
        }
        Ok(choice)
    }
}

fn schema_of<A: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<A>().to_value()
}

fn configure<A: Algorithm + DeserializeOwned + 'static>(
    params: Value,
) -> Result<Box<dyn Algorithm>> {
    Ok(Box::new(parse::<A>(params)?))
}
