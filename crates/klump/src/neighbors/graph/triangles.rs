//! Links that are weighed by the neighbours that their ends share.

use super::{Graph, TALLY};
use crate::{Result, Run};

impl Graph {
    /// Multiplies each link by the root of the weight of all paths of one and two steps between its
    /// ends. A link inside a group closes many triangles, and one between groups few.
    pub fn by_shared_neighbors(&self, run: &Run) -> Result<Self> {
        Self::new(self.len(), 60 * self.links.len(), run, |node, links| {
            TALLY.with_borrow_mut(|own| {
                own.reset(self.len());
                self.links_of(node).iter().for_each(|&(other, weight)| own.add(other, weight));
                links.extend(self.links_of(node).iter().map(|&(other, weight)| {
                    let detours = self.links_of(other).iter();
                    let detours = detours.map(|link| own.sums[link.0 as usize] * f64::from(link.1));
                    let paths = 2.0 * f64::from(weight) + detours.sum::<f64>();
                    (other, weight * paths.sqrt() as f32)
                }));
            })
        })
    }
}
