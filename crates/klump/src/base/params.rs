//! Reading and checking a method's parameters. Ranges are declared on the struct, with `garde`.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result};

/// A parameter struct from JSON. An error names the parameter.
pub fn parse<A: DeserializeOwned>(params: Value) -> Result<A> {
    serde_path_to_error::deserialize(params).map_err(|error| Error::Parameter(error.to_string()))
}

/// Checks the ranges that a parameter struct declares.
pub(crate) fn check_params(params: &impl garde::Validate<Context = ()>) -> Result<()> {
    params.validate().map_err(|report| Error::Parameter(report.to_string().trim().into()))
}

/// The rule that a real parameter needs beside its range, which lets NaN through.
pub(crate) fn is_number<T: Copy + Into<Option<f64>>>(value: &T, (): &()) -> garde::Result {
    match (*value).into().is_some_and(f64::is_nan) {
        true => Err(garde::Error::new("not a number")),
        false => Ok(()),
    }
}

/// The rule for a real parameter that has no upper limit but must be finite.
pub(crate) fn is_finite<T: Copy + Into<Option<f64>>>(value: &T, (): &()) -> garde::Result {
    require((*value).into().is_none_or(f64::is_finite), "not a finite number")
}

/// The rule for a finite real parameter above zero, which a range cannot exclude.
pub(crate) fn is_positive<T: Copy + Into<Option<f64>>>(value: &T, (): &()) -> garde::Result {
    require((*value).into().is_none_or(|x| x > 0.0 && x.is_finite()), "must be above zero")
}

/// The rule for a count, if given, that must allow for every cluster.
pub(crate) fn covers(n_clusters: usize) -> impl Fn(&Option<usize>, &()) -> garde::Result {
    move |count, ()| require(count.is_none_or(|count| count >= n_clusters), "lower than n_clusters")
}

fn require(holds: bool, problem: &'static str) -> garde::Result {
    if holds { Ok(()) } else { Err(garde::Error::new(problem)) }
}

// Declared ranges would let NaN through.
fn check_number(name: &str, value: f64, is_right: bool, range: &str) -> Result<()> {
    let problem = || Error::Parameter(format!("{name}: must be {range}, not {value}"));
    (is_right && value.is_finite()).then_some(()).ok_or_else(problem)
}

pub(crate) fn check_positive(name: &str, value: f64) -> Result<()> {
    check_number(name, value, value > 0.0, "above 0")
}

pub(crate) fn check_not_negative(name: &str, value: f64) -> Result<()> {
    check_number(name, value, value >= 0.0, "0 or more")
}

pub(crate) fn check_share(name: &str, value: f64) -> Result<()> {
    check_number(name, value, (0.0..=1.0).contains(&value), "from 0 to 1")
}
