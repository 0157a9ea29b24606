//! Pairs of columns that are the latitude and longitude of one place.

use super::names::words;
use crate::Variable;
use crate::stats::Quantiles;

const LATITUDE: [&str; 4] = ["lat", "latitude", "breitengrad", "纬度"];
const LONGITUDE: [&str; 6] = ["lon", "lng", "long", "longitude", "längengrad", "经度"];

/// The indices of each latitude and its longitude. Their names differ only in that word, as
/// `pickup_lat` and `pickup_lon` do, and their values can be degrees.
pub(super) fn pairs(variables: &[Variable]) -> Vec<(usize, usize)> {
    let named = |spellings: &[&str], degrees: std::ops::RangeInclusive<f64>| {
        let owner = |(at, variable): (usize, &Variable)| {
            let mut words = words(&variable.name);
            words.remove(words.iter().position(|word| spellings.contains(&word.as_str()))?);
            let sample = Quantiles::of(variable.values.numbers()?);
            [0.01, 0.99]
                .iter()
                .all(|&share| degrees.contains(&sample.at(share)))
                .then_some((words, at))
        };
        variables.iter().enumerate().filter_map(owner).collect::<Vec<_>>()
    };
    let mut longitudes = named(&LONGITUDE, -180.0..=360.0);
    let paired = |(owner, latitude): (Vec<String>, usize)| {
        let at = longitudes.iter().position(|(other, _)| *other == owner)?;
        Some((latitude, longitudes.remove(at).1))
    };
    let pairs = named(&LATITUDE, -90.0..=90.0).into_iter().filter_map(paired);
    pairs.filter(|(latitude, longitude)| latitude != longitude).collect()
}
