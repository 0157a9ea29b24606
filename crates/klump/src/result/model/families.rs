//! What each family of methods keeps in its [`Details`](super::Details), as typed values. Each
//! accessor gives `None` for a model of another family.

use super::Model;

/// The result of [`KMedoids`](crate::KMedoids).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Medoids<'a> {
    /// The training row at the centre of each cluster.
    pub rows: &'a [u32],
    /// The weighted sum of the distances from all rows to their medoids.
    pub cost: f64,
}

/// The result of [`AffinityPropagation`](crate::AffinityPropagation) or [`MEAP`](crate::MEAP).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Exemplars<'a> {
    /// The training row at the centre of each cluster. [`Model::exemplars`] has any others too.
    pub rows: &'a [u32],
    /// The objective: the exemplars' preferences, and the other rows' similarities to them.
    pub net_similarity: f64,
}

/// The result of [`FRSDE`](crate::FRSDE).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ReducedSet<'a> {
    /// The training rows that were kept.
    pub rows: &'a [u32],
    /// The weight of the Gaussian on each.
    pub weights: &'a [f64],
    /// The standard deviation of every Gaussian.
    pub bandwidth: f64,
}

/// How softly [`FuzzyCMeans`](crate::FuzzyCMeans), [`MEC`](crate::MEC) or one of their multi-view
/// forms shared the rows in the end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SoftSettings {
    /// The fuzzifier `m`.
    Fuzzifier(f64),
    /// The temperature `gamma`.
    Temperature(f64),
}

/// The result of a multi-view method, such as [`WCoMEC`](crate::WCoMEC).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ViewWeights<'a> {
    /// How much each view counts. They sum to one.
    pub weights: &'a [f64],
    /// The same before anything was learnt.
    pub priors: &'a [f64],
}

impl Model {
    /// The medoids and their cost.
    pub fn medoids(&self) -> Option<Medoids<'_>> {
        Some(Medoids {
            rows: self.details.indices("medoid_indices").ok()?,
            cost: self.number("cost")?,
        })
    }

    /// The exemplars that messages between rows chose.
    pub fn propagation(&self) -> Option<Exemplars<'_>> {
        Some(Exemplars {
            rows: self.details.center_rows(),
            net_similarity: self.number("net_similarity")?,
        })
    }

    /// The reduced-set density estimate.
    pub fn reduced_set(&self) -> Option<ReducedSet<'_>> {
        let (rows, weights) = (self.details.center_rows(), self.details.reals("weights").ok()?);
        Some(ReducedSet { rows, weights, bandwidth: self.number("bandwidth")? })
    }

    /// The fuzzifier or temperature that was used.
    pub fn soft_settings(&self) -> Option<SoftSettings> {
        self.number("m")
            .map(SoftSettings::Fuzzifier)
            .or(self.number("gamma").map(SoftSettings::Temperature))
    }

    /// The weights of the views.
    pub fn view_weights(&self) -> Option<ViewWeights<'_>> {
        let [weights, priors] =
            ["view_weights", "view_priors"].map(|name| self.details.reals(name).ok());
        Some(ViewWeights { weights: weights?, priors: priors? })
    }

    /// The weight that [`SubspaceKMeans`](crate::SubspaceKMeans) or [`TWKMeans`](crate::TWKMeans)
    /// learnt for each column.
    pub fn feature_weights(&self) -> Option<&[f64]> {
        self.details.reals("feature_weights").ok()
    }

    /// The inertia that [`GlobalKMeans`](crate::GlobalKMeans) had at each number of clusters, from one.
    pub fn path_inertia(&self) -> Option<&[f64]> {
        self.details.reals("path_inertia").ok()
    }

    /// The training rows that [`DBSCAN`](crate::DBSCAN) found to be core rows.
    pub fn core_rows(&self) -> Option<&[u32]> {
        self.details.indices("core_sample_indices").ok()
    }

    fn number(&self, name: &str) -> Option<f64> {
        self.details.reals(name).ok()?.first().copied()
    }

    /// For each cluster, the training rows that stand for it, the one at its centre first. They are
    /// empty unless the method's centres are rows.
    pub fn exemplars(&self) -> Vec<Vec<usize>> {
        let indices = |name| self.details.indices(name).unwrap_or_default().iter().copied();
        let leaders = self.details.center_rows().iter().copied().zip(0..);
        let others = indices("exemplar_indices").zip(indices("exemplar_labels"));
        let mut clusters: Vec<Vec<usize>> = vec![Vec::new(); self.n_clusters()];
        for (row, label) in leaders.chain(others) {
            let rows = clusters.get_mut(label as usize);
            if let Some(rows) = rows.filter(|rows| rows.first() != Some(&(row as usize))) {
                rows.push(row as usize);
            }
        }
        clusters
    }
}
