//! Reading and checking a method's parameters. Ranges are declared on the struct, with `garde`.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::wording::option_name;
use crate::{Error, Result};

/// A parameter struct from JSON. An error names the parameter.
pub fn parse<A: DeserializeOwned>(params: Value) -> Result<A> {
    serde_path_to_error::deserialize(params).map_err(|error| {
        Error::Parameter(match error.path().iter().next() {
            Some(_) => format!("{}: {}", option_name(&error.path().to_string()), error.inner()),
            None => error.to_string(),
        })
    })
}

/// Checks the ranges that a parameter struct declares.
pub(crate) fn check_params(params: &impl garde::Validate<Context = ()>) -> Result<()> {
    params.validate().map_err(|report| {
        let problems = report.iter().map(|(path, problem)| match path.is_empty() {
            true => problem.to_string(),
            false => format!("{}: {problem}", option_name(&path.to_string())),
        });
        Error::Parameter(problems.collect::<Vec<_>>().join("\n"))
    })
}

/// The rule that a real parameter needs beside its range, which lets NaN through.
pub(crate) fn is_number<T: Copy + Into<Option<f64>>>(value: &T, (): &()) -> garde::Result {
    match (*value).into().is_some_and(f64::is_nan) {
        true => Err(garde::Error::new("not a number")),
        false => Ok(()),
    }
}

// Declared ranges would let NaN through.
fn check_number(name: &str, value: f64, is_right: bool, range: &str) -> Result<()> {
    let problem =
        || Error::Parameter(format!("{}: must be {range}, not {value}", option_name(name)));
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
