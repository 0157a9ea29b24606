//! The coreset tree: a counter whose digits are lists of buckets.

use std::sync::Arc;

use super::bucket::{Bucket, Reducer};
use crate::base::parallel;
use crate::{Result, Run};

/// Level `l` holds as many buckets as digit `l` of the number pushed, oldest first.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Tree {
    pub arity: usize,
    pub levels: Vec<Vec<Arc<Bucket>>>,
}

impl Tree {
    pub fn new(arity: usize) -> Self {
        Self { arity, levels: vec![] }
    }

    /// The number of buckets pushed.
    pub fn len(&self) -> u64 {
        self.levels.iter().rev().fold(0, |len, level| len * self.arity as u64 + level.len() as u64)
    }

    /// The buckets in the order of the stream.
    pub fn buckets(&self) -> impl Iterator<Item = &Arc<Bucket>> {
        self.levels.iter().rev().flatten()
    }

    /// Pushes buckets, and reduces each full level to one bucket of the next. After an error the
    /// tree is of no use.
    pub fn extend(
        &mut self,
        mut carry: Vec<Arc<Bucket>>,
        reducer: &Reducer,
        run: &Run,
    ) -> Result<()> {
        let mut level = 0;
        while let Some(first) = carry.first() {
            let n_rows = carry.len().max(self.arity) * reducer.bucket_size;
            let cycles = Reducer::cycles(n_rows, first.summary.n_cols);
            if level == self.levels.len() {
                self.levels.push(vec![]);
            }
            let buckets = &mut self.levels[level];
            buckets.append(&mut carry);
            let siblings = buckets.chunks_exact(self.arity);
            carry = parallel::map(run, cycles, siblings, |_, full| {
                Ok(Arc::new(reducer.combine(full)))
            })?;
            buckets.drain(..carry.len() * self.arity);
            level += 1;
        }
        Ok(())
    }
}
