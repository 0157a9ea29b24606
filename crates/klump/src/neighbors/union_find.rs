//! Disjoint sets that threads can join at once (Anderson and Woll, 1991).

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The root of a set is its lowest member, so the order of the unions leaves no trace.
pub(crate) struct UnionFind(Vec<AtomicU32>);

impl UnionFind {
    pub fn new(len: usize) -> Self {
        Self((0..len as u32).map(AtomicU32::new).collect())
    }

    #[inline]
    pub fn root(&self, mut member: u32) -> u32 {
        loop {
            let parent = self.0[member as usize].load(Relaxed);
            let grandparent = self.0[parent as usize].load(Relaxed);
            if grandparent == parent {
                return parent;
            }
            // Any ancestor is a valid parent, so a lost race does no harm.
            self.0[member as usize].store(grandparent, Relaxed);
            member = grandparent;
        }
    }

    /// Returns whether they were apart.
    #[inline]
    pub fn join(&self, mut a: u32, mut b: u32) -> bool {
        loop {
            (a, b) = (self.root(a), self.root(b));
            let (low, high) = (a.min(b), a.max(b));
            if low == high {
                return false;
            } else if self.0[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok() {
                return true;
            }
        }
    }

    /// The root of each member.
    pub fn roots(&mut self) -> Vec<u32> {
        let mut roots: Vec<u32> = Vec::with_capacity(self.0.len() + klump_kernels::near::LEAF);
        for (member, parent) in (0..).zip(&mut self.0) {
            // A parent is lower than its child, and so already done.
            let parent = parent.get_mut();
            *parent = roots.get(*parent as usize).copied().unwrap_or(member);
            roots.push(*parent);
        }
        roots
    }
}

/// Numbers the values of `groups` from zero, in the order in which they first come, and returns how
/// many there are. Values that are not below `limit` stay.
pub(crate) fn renumber(groups: &mut [u32], limit: usize) -> usize {
    let (mut numbers, mut count) = (vec![0; limit], 0);
    for group in groups {
        if let Some(number) = numbers.get_mut(*group as usize) {
            if *number == 0 {
                count += 1;
                *number = count;
            }
            *group = *number - 1;
        }
    }
    count as usize
}
