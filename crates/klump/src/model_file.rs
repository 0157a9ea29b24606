//! The model file: safetensors, with one metadata key that holds JSON. It holds no code.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::checksum;
use crate::methods::stream::State;
use crate::result::model::check_centers;
use crate::result::predictors::PredictorKind;
use crate::{Cells, Detail, Details, Error, Fit, Metric, Model, Result, Run, write_atomically};
use crate::{Training, parse_json};

const FORMAT: u32 = 2;
/// Safetensors keeps its metadata in a hash map, so a second key would make the bytes unstable.
const KEY: &str = "klump";
/// The one tensor of bytes. Safetensors stores wider types first, so it ends the file.
const CHECKSUM: &str = "checksum";

/// A model with everything that is saved beside it.
///
/// ```
/// use klump::{Algorithm, Data, KMeans, ModelFile};
///
/// let kmeans = KMeans::new(2);
/// let fit = kmeans.fit(&Data::new(&[0.0, 1.0, 10.0, 11.0], 1)?)?;
/// let bytes = ModelFile::new("kmeans", kmeans.params(), &fit).to_bytes()?;
/// assert_eq!(ModelFile::from_bytes(&bytes)?.model.centers(), [0.5, 10.5]);
/// # Ok::<(), klump::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ModelFile {
    /// The method's name in the [catalogue](crate::catalog).
    pub method: String,
    /// Its parameters.
    pub params: Value,
    /// The names of the columns, if they had names.
    pub columns: Option<Vec<String>>,
    /// How a table becomes the model's input; `None` if it takes a matrix as it is.
    pub preparation: Option<Value>,
    /// How the fit went; `None` for centres that were not fitted.
    pub training: Option<Training>,
    /// What labels rows.
    pub model: Model,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    method: String,
    params: Value,
    columns: Option<Vec<String>>,
    preparation: Option<Value>,
    training: Option<Training>,
    model: StoredModel,
}

#[derive(Serialize, Deserialize)]
struct StoredModel {
    #[serde(flatten)]
    kind: PredictorKind,
    metric: Metric,
    /// The numbers of clusters and columns, for a model without centres.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    size: Option<(usize, usize)>,
    /// Each is the tensor of the same name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    details: BTreeMap<String, StoredDetail>,
}

#[derive(Serialize, Deserialize)]
struct StoredDetail {
    cells: Kind,
    per_cluster: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Reals,
    Rows,
    Clusters,
}

impl Fit {
    /// Saves the model, with its method and parameters, as a file that [`ModelFile::load`], Python
    /// and the command line open.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let unknown =
            || Error::ModelFile("this fit does not name its method; use `ModelFile`".into());
        let (method, params) = self.origin.as_ref().ok_or_else(unknown)?.name_and_params();
        ModelFile::new(method, params, self).save(path)
    }
}

impl State {
    /// The model file for the present clusters.
    pub fn model_file(&mut self, columns: Option<Vec<String>>, run: &Run) -> Result<ModelFile> {
        let (model, (method, params)) = (self.model(run)?, self.method());
        Ok(ModelFile::of_model(method, params, columns, model))
    }
}

impl ModelFile {
    /// The file for a fit of a bare matrix.
    pub fn new(method: &str, params: Value, fit: &Fit) -> Self {
        let training =
            Training { inertia: fit.objective(), n_iter: fit.n_iter, sizes: fit.sizes.clone() };
        Self {
            method: method.into(),
            params,
            columns: None,
            preparation: None,
            training: Some(training),
            model: fit.model.clone(),
        }
    }

    /// The file for a model of a bare matrix that no fit describes.
    pub fn of_model(
        method: &str,
        params: Value,
        columns: Option<Vec<String>>,
        model: Model,
    ) -> Self {
        Self { method: method.into(), params, columns, preparation: None, training: None, model }
    }

    /// Writes the file by rename, so that a failure leaves an older one whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let bytes = self.to_bytes()?;
        write_atomically(path, |file| file.write_all(&bytes))
    }

    /// Reads a file written by this or any earlier release.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes =
            std::fs::read(path).map_err(|source| Error::Io { path: path.into(), source })?;
        Self::from_bytes(&bytes)
            .map_err(|error| Error::ModelFile(format!("{}: {error}", path.display())))
    }

    /// The bytes of the file. Equal models give equal bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let unwritable =
            |error: &dyn Display| Error::ModelFile(format!("cannot save the model: {error}"));
        let Self { method, params, columns, preparation, training, model } = self.clone();
        let centers = Detail::matrix(model.centers().to_vec(), model.n_cols());
        let arrays: Vec<_> = [("centers", &centers)]
            .into_iter()
            .chain(model.details().iter())
            .map(|(name, detail)| (name, detail, encode(&detail.cells)))
            .collect();
        let details = arrays[1..].iter().map(|&(name, detail, (cells, ..))| {
            (name.to_owned(), StoredDetail { cells, per_cluster: detail.per_cluster })
        });
        let (kind, metric) = (model.kind().clone(), model.metric());
        let size = (!model.has_centers()).then(|| (model.n_clusters(), model.n_cols()));
        let model = StoredModel { kind, metric, size, details: details.collect() };
        let header =
            Header { format: FORMAT, method, params, columns, preparation, training, model };
        let header = serde_json::to_string(&header).map_err(|error| unwritable(&error))?;
        let tensors = arrays.iter().map(|(name, detail, (_, dtype, bytes))| {
            TensorView::new(*dtype, detail.dims.clone(), bytes).map(|tensor| (*name, tensor))
        });
        let room = TensorView::new(Dtype::U8, vec![checksum::LEN], &[0; checksum::LEN]);
        let mut bytes = tensors
            .chain([room.map(|tensor| (CHECKSUM, tensor))])
            .collect::<Result<Vec<_>, _>>()
            .and_then(|tensors| {
                safetensors::serialize(tensors, Some(HashMap::from([(KEY.into(), header)])))
            })
            .map_err(|error| unwritable(&error))?;
        checksum::stamp(&mut bytes);
        Ok(bytes)
    }

    /// Reads and checks the bytes of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if bytes.starts_with(b"klump checkpoint\n") {
            let problem =
                "this is a checkpoint, which opens only as a pipeline, as in `klump predict`";
            return Err(Error::ModelFile(problem.into()));
        }
        if State::recognises(bytes) {
            let (mut state, columns) = State::from_bytes(bytes)?;
            return state.model_file(columns, &Run::new());
        }
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let header = metadata.metadata().as_ref().and_then(|metadata| metadata.get(KEY));
        let header = header.ok_or_else(|| damaged("it has no klump header"))?;
        let header: Value = parse_json(header).map_err(damaged)?;
        let format = u32::deserialize(&header["format"]).map_err(damaged)?;
        // Either sign asks for the check, so that damage to the other cannot turn it off.
        if (format != 1 || metadata.info(CHECKSUM).is_some()) && !checksum::holds(bytes) {
            return Err(damaged("wrong checksum"));
        }
        if format > FORMAT {
            return Err(Error::ModelFile(format!(
                "the model has format {format}, and this klump reads up to {FORMAT}; upgrade klump"
            )));
        }
        let Header { method, params, columns, preparation, training, model, .. } =
            serde_json::from_value(header).map_err(damaged)?;
        let model = read_model(&SafeTensors::deserialize(bytes).map_err(damaged)?, model)?;
        if training.as_ref().is_some_and(|training| training.sizes.len() != model.n_clusters()) {
            return Err(damaged("its sizes do not match its model"));
        }
        if preparation.is_none()
            && columns.as_ref().is_some_and(|names| names.len() != model.n_cols())
        {
            return Err(damaged("its column names do not match its model"));
        }
        Ok(Self { method, params, columns, preparation, training, model })
    }
}

fn read_model(tensors: &SafeTensors, stored: StoredModel) -> Result<Model> {
    let Detail { dims, cells, .. } = decode(tensors, "centers", Kind::Reals)?;
    let (Cells::Reals(centers), &[_, n_cols]) = (cells, dims.as_slice()) else {
        return Err(damaged("its centres are not a matrix of f64"));
    };
    let model = match (stored.size, &stored.kind) {
        (Some((n_clusters, n_cols @ 1..)), _) => {
            Model::without_centers(n_clusters, n_cols, stored.metric)
        }
        // Format 1 kept the rows of the exemplars as centres too.
        (None, &PredictorKind::Precomputed { n_inputs, .. }) => {
            Model::without_centers(centers.len(), n_inputs, stored.metric)
        }
        _ => {
            // Whatever a fit gave must load again, so no direction is demanded.
            check_centers(&centers, n_cols, Metric::Euclidean).map_err(damaged)?;
            Model::fitted(centers, n_cols, stored.metric)
        }
    };
    let mut details = Details::default();
    for (name, &StoredDetail { cells, per_cluster }) in &stored.details {
        details = details.with(name, Detail { per_cluster, ..decode(tensors, name, cells)? });
    }
    model.with_predictor(stored.kind, details).map_err(damaged)
}

fn encode(cells: &Cells) -> (Kind, Dtype, Vec<u8>) {
    let indices = |indices: &[u32]| indices.iter().flat_map(|i| i.to_le_bytes()).collect();
    match cells {
        Cells::Reals(reals) => {
            (Kind::Reals, Dtype::F64, reals.iter().flat_map(|real| real.to_le_bytes()).collect())
        }
        Cells::Rows(rows) => (Kind::Rows, Dtype::U32, indices(rows)),
        Cells::Clusters(labels) => (Kind::Clusters, Dtype::U32, indices(labels)),
    }
}

fn decode(tensors: &SafeTensors, name: &str, kind: Kind) -> Result<Detail> {
    let tensor = tensors.tensor(name).map_err(damaged)?;
    let bytes = tensor.data();
    let indices = || bytes.as_chunks().0.iter().map(|&b| u32::from_le_bytes(b)).collect();
    let cells = match (kind, tensor.dtype()) {
        (Kind::Reals, Dtype::F64) => {
            Cells::Reals(bytes.as_chunks().0.iter().map(|&b| f64::from_le_bytes(b)).collect())
        }
        (Kind::Rows, Dtype::U32) => Cells::Rows(indices()),
        (Kind::Clusters, Dtype::U32) => Cells::Clusters(indices()),
        (_, dtype) => return Err(damaged(format!("{name:?} cannot be of type {dtype}"))),
    };
    Ok(Detail::list(cells).with_dims(tensor.shape()))
}

fn damaged(cause: impl Display) -> Error {
    Error::ModelFile(format!(
        "not a klump model, or one that is cut off or damaged ({cause}); copy or save it again"
    ))
}
