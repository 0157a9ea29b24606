//! The coreset cache, plain and recursive (Zhang, Tangwongsan and Tirthapura, 2017).
//!
//! Write the number of buckets N in base r. Its prefixes are N with its lowest digits set to zero.
//! Each is N or a prefix again one bucket later, so a cache of their summaries lets a query combine
//! one cached bucket with the lowest level, and not the whole tree.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::bucket::{Bucket, Reducer};
use super::tree::Tree;
use crate::{Result, Run};

/// The caches of the tree and, if recursive, of its levels. Each is found by the levels that lead
/// to it. They are brought up to date by queries alone, so they cost nothing until one comes.
#[derive(Clone, Debug, Default)]
pub(super) struct Caches {
    pub by_path: BTreeMap<Vec<u8>, Cache>,
    /// The buckets that the last query combined.
    #[cfg(test)]
    pub combined: Vec<super::bucket::Span>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Cache {
    /// Where its first bucket starts. A level that was emptied and filled again starts later.
    pub start: u64,
    /// The summary of the first so many buckets.
    pub prefixes: BTreeMap<u64, Arc<Bucket>>,
    /// For a level, its buckets in a tree of their own. It follows from them, and is not saved.
    pub tree: Option<Tree>,
}

/// What stays the same through one query.
pub(super) struct Query<'a> {
    pub is_recursive: bool,
    pub reducer: Reducer,
    pub run: &'a Run,
}

impl Caches {
    /// The summary of the first `count` base buckets, if it is at hand.
    pub fn get(&self, count: u64) -> Option<&Arc<Bucket>> {
        self.by_path.get(&[][..])?.prefixes.get(&count)
    }

    /// One bucket for the whole of `tree`, which is not empty.
    pub fn summarise(&mut self, path: &[u8], tree: &Tree, query: &Query) -> Result<Arc<Bucket>> {
        let count = tree.len();
        // Entry `l` is the number of buckets above the lowest `l` levels.
        let units = (0..=tree.levels.len() as u32).map(|l| (tree.arity as u64).saturating_pow(l));
        let prefixes: Vec<u64> = units.map(|unit| count - count % unit).collect();
        let cached = &mut self.by_path.entry(path.to_vec()).or_default().prefixes;
        cached.retain(|key, _| prefixes.contains(key));
        let n_uncached = prefixes.iter().position(|key| cached.contains_key(key));
        let mut inputs: Vec<_> =
            n_uncached.map(|l| cached[&prefixes[l]].clone()).into_iter().collect();
        for level in (0..n_uncached.unwrap_or(tree.levels.len())).rev() {
            let (buckets, path) = (&tree.levels[level], [path, &[level as u8]].concat());
            match query.is_recursive && tree.arity >= 4 && !buckets.is_empty() {
                true => {
                    inputs.push(self.summarise_level(&path, buckets, tree.arity.isqrt(), query)?)
                }
                false => inputs.extend_from_slice(buckets),
            }
        }
        let is_emptied = |other: &[u8]| {
            let level = other.strip_prefix(path).and_then(|rest| rest.first());
            level.is_some_and(|&level| tree.levels.get(level as usize).is_none_or(Vec::is_empty))
        };
        self.by_path.retain(|other, _| !is_emptied(other));
        let whole = match &inputs[..] {
            [only] => only.clone(),
            _ => Arc::new(query.reducer.combine(&inputs)),
        };
        #[cfg(test)]
        self.combined.splice(.., inputs.iter().map(|bucket| bucket.span));
        self.by_path.entry(path.to_vec()).or_default().prefixes.insert(count, whole.clone());
        Ok(whole)
    }

    fn summarise_level(
        &mut self,
        path: &[u8],
        buckets: &[Arc<Bucket>],
        arity: usize,
        query: &Query,
    ) -> Result<Arc<Bucket>> {
        let (cache, start) =
            (self.by_path.entry(path.to_vec()).or_default(), buckets[0].span.start);
        if cache.start != start {
            *cache = Cache { start, ..Cache::default() };
        }
        let mut tree = cache.tree.take().unwrap_or(Tree::new(arity));
        tree.extend(buckets[tree.len() as usize..].to_vec(), &query.reducer, query.run)?;
        let whole = self.summarise(path, &tree, query)?;
        self.by_path.entry(path.to_vec()).or_default().tree = Some(tree);
        Ok(whole)
    }
}
