//! The shape of the tree and its caches, and both sides of each threshold.

use rand::RngExt;

use super::bucket::Span;
use super::clock::corrected;
use super::thresholds::*;
use super::{Clock, Coreset, KMeansStream, StreamingKMeans, Structure};
use crate::{Data, Run, Warning};

/// Counted in base buckets.
struct Layout {
    /// The first and last of each bucket on each level, the lowest level first.
    levels: Vec<Vec<(u64, u64)>>,
    /// The prefixes that are cached.
    cached: Vec<u64>,
    /// The first and last of each bucket that the cache last combined.
    combined: Vec<(u64, u64)>,
    /// The most reductions that any row has been through.
    depth: u32,
}

fn layout(stream: &KMeansStream) -> Layout {
    let ends = |span: &Span| (span.start + 1, span.end);
    let tree = stream.coreset.whole_tree();
    let cached = || stream.caches.by_path.get(&[][..]).into_iter().flat_map(|c| &c.prefixes);
    let buckets = tree.buckets().chain(cached().map(|(_, bucket)| bucket));
    Layout {
        levels: tree.levels.iter().map(|l| l.iter().map(|b| ends(&b.span)).collect()).collect(),
        cached: cached().map(|(&count, _)| count).collect(),
        combined: stream.caches.combined.iter().map(ends).collect(),
        depth: buckets.map(|bucket| bucket.depth).max().unwrap_or(0),
    }
}

fn small(method: Structure, bucket_size: usize, merge_degree: usize) -> StreamingKMeans {
    let (bucket_size, merge_degree) = (Some(bucket_size), Some(merge_degree));
    StreamingKMeans { method, bucket_size, merge_degree, ..StreamingKMeans::new(2) }
}

fn uniform(len: usize, seed: u64) -> Vec<f64> {
    Run::new().random(seed).random_iter().take(len).collect()
}

fn insert(stream: &mut KMeansStream, values: &[f64]) {
    stream.insert(&Data::new(values, 1).unwrap(), None, &Run::new()).unwrap();
}

#[test]
fn the_cache_combines_a_prefix_with_the_lowest_level() {
    let cases: [(_, _, &[_], &[_]); 3] = [
        (47, 3, &[(1, 45), (46, 46), (47, 47)], &[27, 45, 47]),
        (4, 2, &[(1, 4)], &[4]),
        (7, 2, &[(1, 6), (7, 7)], &[4, 6, 7]),
    ];
    for (n_buckets, merge_degree, combined, cached) in cases {
        let mut stream = small(Structure::Cc, 5, merge_degree).start(1, 0).unwrap();
        for bucket in 0..n_buckets {
            insert(&mut stream, &uniform(5, bucket));
            stream.model(&Run::new()).unwrap();
        }
        assert_eq!(layout(&stream).combined, combined);
        assert_eq!(layout(&stream).cached, cached);
    }
}

#[test]
fn levels_are_digits_and_caches_hold_prefixes_under_any_schedule() {
    let shapes =
        [(Structure::Cc, 2), (Structure::Cc, 3), (Structure::Rcc, 4), (Structure::Rcc, 16)];
    for ((method, degree), chance) in
        shapes.into_iter().flat_map(|s| [(s, 1.0), (s, 0.5), (s, 0.03)])
    {
        let (mut stream, mut random) =
            (small(method, 4, degree as usize).start(1, 0).unwrap(), Run::new().random(degree));
        for count in 1..=600_u64 {
            insert(&mut stream, &uniform(4, count));
            if !random.random_bool(chance) {
                continue;
            }
            let total: f64 = stream.summary(&Run::new()).unwrap().weights.iter().sum();
            assert_eq!(total, 4.0 * count as f64);
            let layout = layout(&stream);
            let units: Vec<u64> = (0..=count.ilog(degree)).map(|level| degree.pow(level)).collect();
            let digits: Vec<usize> =
                units.iter().map(|unit| (count / unit % degree) as usize).collect();
            assert_eq!(layout.levels.iter().map(Vec::len).collect::<Vec<_>>(), digits);
            for spans in
                [layout.levels.iter().rev().flatten().copied().collect(), layout.combined.clone()]
            {
                assert!(spans.into_iter().flat_map(|(first, last)| first..=last).eq(1..=count));
            }
            let is_prefix = |key: &u64| units.iter().any(|unit| count - count % unit == *key);
            assert!(layout.cached.contains(&count) && layout.cached.iter().all(is_prefix));
            if method == Structure::Cc {
                let n_nonzero = digits.iter().filter(|&&digit| digit > 0).count() as u32;
                assert!(layout.depth <= count.ilog(degree) + n_nonzero);
                assert!(chance < 1.0 || layout.combined.len() as u64 <= degree);
            }
        }
    }
}

#[test]
fn rows_are_followed_only_for_a_while_after_a_query() {
    let mut stream = small(Structure::OnlineCc, 5, 4).start(1, 0).unwrap();
    insert(&mut stream, &uniform(10, 0));
    stream.model(&Run::new()).unwrap();
    insert(&mut stream, &uniform(5 * MAX_FOLLOWED_BUCKETS as usize, 1));
    assert_eq!(stream.counts.followed, stream.n_rows());
    insert(&mut stream, &[0.5]);
    assert_eq!(stream.counts.followed, stream.n_rows() - 1);
}

#[test]
fn larger_buckets_are_merged_fewer_at_a_time() {
    assert_eq!([1 << 16, (1 << 16) + 1, 1 << 21, (1 << 21) + 1].map(merge_degree), [16, 8, 8, 4]);
    let largest = MAX_REDUCED_ROWS / CORESET_ARITY;
    assert!(Coreset::new(1, largest, 0).is_ok() && Coreset::new(1, largest + 1, 0).is_err());
}

#[test]
fn a_time_is_replaced_only_if_it_leaps_and_the_next_rows_go_back() {
    let then = |first: f64, rest: f64| [&[first][..], &[rest; LOOKAHEAD - 1]].concat();
    let first = |times: &[f64]| corrected(0.0, times, 1.0, true).first().copied();
    assert_eq!(first(&then(LEAP_HALF_LIVES, 0.0)), Some(LEAP_HALF_LIVES));
    assert_eq!(first(&then(LEAP_HALF_LIVES + 1.0, 0.0)), Some(0.0));
    assert_eq!(first(&then(500.0, 500.0)), Some(500.0));
    assert_eq!(first(&then(500.0, 0.0)[..LOOKAHEAD - 1]), None);
    // The median is 0, and the lower quartile -100.
    for (time, expected) in [(100.0 * LEAP_SPREADS, 1000.0), (100.0 * LEAP_SPREADS + 1.0, 0.0)] {
        let mut times = then(time, 0.0);
        times[1..12].fill(-100.0);
        assert_eq!(first(&times), Some(expected));
    }
}

#[test]
fn only_a_row_that_counts_for_nothing_is_late() {
    let params =
        StreamingKMeans { half_life: Some(1.0), clock: Clock::Time, ..StreamingKMeans::new(1) };
    let (mut stream, zeros) = (params.start(1, 0).unwrap(), [0.0; LOOKAHEAD]);
    stream.insert(&Data::new(&zeros, 1).unwrap(), Some(&zeros), &Run::new()).unwrap();
    assert_eq!(stream.time_warning(-LATE_HALF_LIVES), None);
    assert_eq!(stream.time_warning(-LATE_HALF_LIVES - 1.0), Some(Warning::LateRows));
}

#[test]
fn a_batch_of_many_reductions_gives_the_tree_of_small_batches() {
    let values = uniform(3 * CORESET_ARITY * (2 * REDUCTIONS_AT_ONCE + 3), 0);
    let [whole, cut] = [values.len(), 7].map(|len| {
        let mut coreset = Coreset::new(1, 3, 0).unwrap();
        for batch in values.chunks(len) {
            coreset.insert(&Data::new(batch, 1).unwrap(), &Run::new()).unwrap();
        }
        coreset
    });
    assert_eq!(whole, cut);
}
