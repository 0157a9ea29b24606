//! Whether the border of a cluster is thinner than any cut through it.
//!
//! Links between near rows carry a flow, which grows with the density. The *contrast* of a cluster
//! is the flow across its weakest inner cut over that across its border, as in Chameleon (Karypis,
//! Han and Kumar, 1999). It is about one where a border runs through a group, whatever its shape, and
//! far more at a gap, a neck or a valley.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::evidence::{Evidence, Grouping, quantile};
use super::thresholds::*;
use crate::base::parallel;
use crate::neighbors::Groups;
use crate::neighbors::graph::Graph;
use crate::{Result, Run};

/// Two graphs with the same links.
pub(super) struct Flows {
    /// In usual reaches.
    lengths: Graph,
    flows: Graph,
}

/// The borders of one grouping.
pub(super) struct Borders {
    /// By cluster, its share of the entropy and the logarithm of its contrast.
    clusters: Vec<(f64, f64)>,
}

impl Flows {
    /// A link weakens with its length on the scales of its two ends (Zelnik-Manor and Perona, 2004).
    /// It is then weighed by the `power` of the density, so that thin noise joins nothing.
    pub fn new(evidence: &Evidence, (sharpness, power): (f64, f64)) -> Result<Self> {
        /// Keeps every weight within the range of `f32`.
        const RANGE: f64 = 1e4;
        let (n_points, run) = (evidence.n_points(), evidence.run());
        let relative = |length: f64| (length / evidence.usual_reach).clamp(RANGE.recip(), RANGE);
        let one_way = Graph::new(n_points, 200 * n_points, run, |point, links| {
            let neighbors = evidence.lists.of(point);
            links.extend(neighbors.map(|one| (one.point, relative(one.cost.sqrt()) as f32)));
        })?;
        let lengths = one_way.symmetrized(f32::max, run)?;
        let exponent = (power * evidence.dimension).min(4.0);
        let scale_and_density = |point: u32| {
            let reach = relative(evidence.reaches[point as usize]);
            (relative(evidence.distance_to(point, SCALE_NEIGHBOR)), reach.powf(-exponent))
        };
        let own = Vec::from_iter((0..n_points as u32).map(scale_and_density));
        let flows = Graph::new(n_points, 1000 * n_points, run, |point, links| {
            links.extend(lengths.links_of(point).iter().map(|&(other, length)| {
                let (a, b) = (own[point as usize], own[other as usize]);
                let nearness = (-sharpness * f64::from(length).powi(2) / (a.0 * b.0)).exp();
                (other, (nearness.max(1e-9) * a.1.min(b.1)) as f32)
            }));
        })?;
        Ok(Self { lengths, flows })
    }

    pub fn normalized_cut(&self, grouping: &Grouping, run: &Run) -> Result<f64> {
        Ok(self.flows.contracted(&grouping.labels, grouping.n_clusters, run)?.normalized_cut())
    }

    pub fn borders(&self, grouping: &Grouping, run: &Run) -> Result<Borders> {
        let members = Groups::new(&grouping.labels, grouping.n_clusters);
        let mut places = vec![0; grouping.labels.len()];
        for cluster in 0..grouping.n_clusters as u32 {
            (0..).zip(members.of(cluster)).for_each(|(place, &at)| places[at as usize] = place);
        }
        let judge = |cluster: usize, information: f64| {
            let contrast = self.contrast(members.of(cluster as u32), &grouping.labels, &places);
            Ok((information, contrast.ln()))
        };
        let clusters = parallel::map(run, 500 * places.len(), grouping.information(), judge)?;
        Ok(Borders { clusters })
    }

    /// A front moves into the cluster from the busiest half of its border, and each of its positions
    /// is an inner cut. `places` has each point's place among the members of its cluster.
    fn contrast(&self, members: &[u32], labels: &[u32], places: &[u32]) -> f64 {
        if members.len() < FEWEST_JUDGED {
            return 1.0;
        }
        let is_member = |point: u32| labels[point as usize] == labels[members[0] as usize];
        let outflow = |&point: &u32| {
            let leaving = self.flows.links_of(point).iter().filter(|link| !is_member(link.0));
            (leaving.map(|link| f64::from(link.1)).sum::<f64>(), point)
        };
        let mut border = Vec::from_iter(members.iter().map(outflow).filter(|one| one.0 > 0.0));
        border.sort_by(|a, b| b.0.total_cmp(&a.0));
        let across: f64 = border.iter().map(|one| one.0).sum();

        // The bits of lengths are in their order.
        let (mut front, mut started) = (BinaryHeap::new(), 0.0);
        for &(flow, point) in &border {
            front.extend((started < across / 2.0).then_some(Reverse((0, point))));
            started += flow;
        }
        let [first, last] = INNER_CUTS.map(|share| (share * members.len() as f64) as usize);
        let (mut is_passed, mut depths) =
            (vec![false; members.len()], vec![f32::MAX; members.len()]);
        let (mut cut, mut cuts, mut volumes) = (0.0, Vec::new(), Vec::new());
        while cuts.len() <= last
            && let Some(Reverse((depth, point))) = front.pop()
        {
            if std::mem::replace(&mut is_passed[places[point as usize] as usize], true) {
                continue;
            }
            let links = self.flows.links_of(point).iter().zip(self.lengths.links_of(point));
            for (&(other, flow), &(_, length)) in links.filter(|(link, _)| is_member(link.0)) {
                let (place, depth) =
                    (places[other as usize] as usize, f32::from_bits(depth) + length);
                cut += if is_passed[place] { -f64::from(flow) } else { f64::from(flow) };
                if !is_passed[place] && depth < depths[place] {
                    depths[place] = depth;
                    front.push(Reverse((depth.to_bits(), other)));
                }
            }
            cuts.push(cut.max(0.0));
            volumes.push(self.flows.volumes[point as usize]);
        }
        // The front never reached the bulk of the cluster, which therefore has no border.
        if cuts.len() <= first + 1 {
            return f64::INFINITY;
        }
        quantile(&mut cuts[first..], WEAKEST) / (across + LEAST_FLOW * quantile(&mut volumes, 0.5))
    }
}

impl Borders {
    /// The geometric mean over the clusters, in which no single gap outweighs all else.
    pub fn mean_contrast(&self) -> f64 {
        let logs = self.clusters.iter().map(|(share, log)| share * log.clamp(-1.0, 4.0));
        (logs.sum::<f64>() / self.entropy().max(f64::MIN_POSITIVE)).exp()
    }

    pub fn least_contrast(&self) -> f64 {
        self.clusters.iter().fold(f64::INFINITY, |least, cluster| least.min(cluster.1)).exp()
    }

    pub fn entropy(&self) -> f64 {
        self.clusters.iter().map(|cluster| cluster.0).sum()
    }

    /// The entropy, in which a cluster counts from nothing at the first contrast to fully at the
    /// second. One whose border runs through a group counts against it.
    pub fn information(&self, [none, full]: [f64; 2]) -> f64 {
        let credit =
            |log: f64| ((log - none.ln()) / (full / none).ln()).clamp(-MOST_DISCREDIT, 1.0);
        self.clusters.iter().map(|&(share, log)| share * credit(log)).sum()
    }
}
