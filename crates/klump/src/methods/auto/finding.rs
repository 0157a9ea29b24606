//! Which kind of grouping was chosen, and why.

use serde::Serialize;

use crate::{Detail, Model};

/// The outcome of [`AutoCluster`](super::AutoCluster)'s choice. Model files hold its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finding {
    /// No grouping is clear, and k-means only divides the rows.
    NoClusters = 0,
    /// k-means, which nothing clearly beats.
    Centers = 1,
    /// A Gaussian mixture.
    Mixture = 2,
    /// Dense groups of any shape.
    Density = 3,
    /// Communities in the graph of neighbours.
    Graph = 4,
    /// k-means, from the means of those communities.
    GraphCenters = 5,
    /// k-means, from the groups within its own clusters.
    Subgroups = 6,
}

impl Finding {
    const ALL: [Self; 7] = [
        Self::NoClusters,
        Self::Centers,
        Self::Mixture,
        Self::Density,
        Self::Graph,
        Self::GraphCenters,
        Self::Subgroups,
    ];

    /// Where k-means is kept.
    #[doc(hidden)]
    pub fn of_kmeans(is_clear: bool) -> Self {
        if is_clear { Self::Centers } else { Self::NoClusters }
    }

    /// One sentence for the user.
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoClusters => {
                "Kept k-means, since neither it nor any other grouping shows clear clusters."
            }
            Self::Centers => "Kept k-means, since no other grouping is clearly better.",
            Self::Mixture => {
                "Chose a Gaussian mixture, since it describes the rows closely, and its clusters differ \
                 in shape or size as those of k-means cannot."
            }
            Self::Density => {
                "Chose groups by density, since they follow gaps between the rows that k-means misses \
                 or cuts across."
            }
            Self::Graph => {
                "Chose communities in the neighbour graph, since they keep near rows together far \
                 better than k-means does."
            }
            Self::Subgroups => {
                "Chose more centres than k-means did, since its clusters hold groups that hardly overlap."
            }
            Self::GraphCenters => {
                "Chose centres that start from the communities in the neighbour graph, since those \
                 keep near rows together far better than plain k-means does."
            }
        }
    }
}

impl Model {
    /// What [`AutoCluster`](super::AutoCluster) chose, if it made this model.
    pub fn finding(&self) -> Option<Finding> {
        Finding::ALL.get(*self.details().reals("finding").ok()?.first()? as usize).copied()
    }

    pub(super) fn with_finding(self, finding: Finding) -> Self {
        self.with_detail("finding", Detail::number(f64::from(finding as u8)))
    }
}
