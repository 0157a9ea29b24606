//! The training rows that stand for a model's clusters.

use super::Model;

impl Model {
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
