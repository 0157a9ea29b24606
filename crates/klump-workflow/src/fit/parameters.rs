//! A method's parameters as the user gives them, which is for the whole table and in its units, and
//! as the method takes them.

use klump::catalog::ClusterCount;
use klump::{Algorithm, Data, Fit, Metric, Model, Run, for_caller, option_name};
use klump_table::spelling::{counted, quoted};
use klump_table::{EARTH_RADIUS_KM, on_globe};
use serde_json::{Map, Value};

use crate::options::method_parameters;
use crate::prepare::{PreparedTable, takes_any_shape};
use crate::{Error, Result};

/// The kilometres in each unit. `m` is last, since `km` ends in it too.
const UNITS: [(&str, f64); 3] = [("km", 1.0), ("mi", 1.609_344), ("m", 1e-3)];
/// The parameters that are numbers of rows, of which a sample has fewer than its file.
const COUNTS: [&str; 4] = ["min_samples", "min_cluster_size", "max_cluster_size", "min_bin_freq"];
/// The share of the places' extent below which a gap parts no clusters.
const LEAST_GAP: f64 = 0.01;

impl PreparedTable<'_> {
    /// The method's parameters, but for the number of clusters.
    pub(super) fn params(&self) -> Result<Map<String, Value>> {
        let (mut params, method) = (self.options.params.clone(), self.method()?);
        if params.values().any(|value| value == "precomputed") {
            return Err(refusal(
                "a table holds points, not precomputed distances or similarities; give such a matrix to the estimator in Python or Rust".into(),
            ));
        }
        let schemas = method_parameters(method);
        check_names(&params, &schemas)?;
        params.extend(self.least_gap(&schemas));
        for (name, value) in &mut params {
            if is_distance(&schemas[name]) {
                *value = self.prepared_distance(name, value)?;
            } else if COUNTS.contains(&name.as_str()) {
                *value = self.count_in_sample(name, value)?;
            }
        }
        if takes_any_shape(method) {
            self.add_metric(&mut params)?;
        }
        self.add_views(method, &mut params)?;
        Ok(params)
    }

    /// Fits `algorithm`, which is the table's method, to `data`.
    pub fn run_method(&self, algorithm: &dyn Algorithm, data: &Data, run: &Run) -> Result<Fit> {
        let Some((weights, mean)) = data.weights().zip(self.unit_of_weight()?) else {
            return Ok(algorithm.fit_with(data, run)?);
        };
        let weights = Vec::from_iter(weights.iter().map(|weight| weight / mean));
        Ok(algorithm.fit_with(&data.with_weights(&weights)?, run)?)
    }

    /// The mean weight of a row, if the method is left to a fixed `min_samples`. That means so many
    /// rows, whether the weights are shares or amounts.
    fn unit_of_weight(&self) -> Result<Option<f64>> {
        let Some(weights) = &self.roles.row_weights else { return Ok(None) };
        let is_fixed = self.method()?.schema()["properties"]["min_samples"]["default"].is_number();
        let n_rows = weights.iter().filter(|&&weight| weight > 0.0).count();
        Ok((is_fixed && !self.is_given("min_samples"))
            .then(|| weights.iter().sum::<f64>() / n_rows as f64))
    }

    /// `resolved` with the values that the user gave, where the method took others for them.
    pub fn as_given(&self, mut resolved: Value) -> Result<Value> {
        let taken = self.params()?;
        for (name, given) in
            self.options.params.iter().filter(|(name, v)| taken.get(*name) != Some(*v))
        {
            resolved[name] = given.clone();
        }
        Ok(resolved)
    }

    /// The values that came from the data, as the user would give them to get the same `model`.
    pub fn chosen(&self, model: &Model, resolved: &Value) -> Result<Map<String, Value>> {
        let (method, schemas) = (self.method()?, method_parameters(self.method()?));
        let mut chosen = Map::from_iter(self.least_gap(&schemas));
        let unit = self.unit_of_weight()?.unwrap_or(self.rows_per_row);
        for (name, schema) in schemas {
            let detail = model.details().reals(&name).ok().and_then(|all| all.first().copied());
            // A default count is of the fitted rows, which may each stand for more.
            let default = resolved[&name].as_f64().filter(|&n| n > 1.0 && unit != 1.0);
            let value = match (detail, detail.or(default)) {
                _ if self.is_given(&name) => continue,
                (Some(distance), _) if is_distance(&schema) => {
                    self.stated_distance(&name, distance)
                }
                (_, Some(count)) if COUNTS.contains(&name.as_str()) => stated_count(count * unit),
                _ => continue,
            };
            chosen.insert(name, value);
        }
        let is_left_open = !self.options.sets_k() && !self.has_threshold();
        if is_left_open
            && takes_any_shape(method)
            && method.capabilities.k == ClusterCount::Optional
        {
            chosen.insert("k".into(), model.n_clusters().into());
        }
        Ok(chosen)
    }

    /// Places crowd at every scale, so that HDBSCAN would part a town into its houses. Unless it is
    /// told otherwise, it parts no clusters that a map of all the rows would show as one.
    fn least_gap(&self, schemas: &Map<String, Value>) -> Option<(String, Value)> {
        let name = "cluster_selection_epsilon";
        let is_told =
            [name, "cluster_selection_method", "max_cluster_size"].map(|any| self.is_given(any));
        (schemas.contains_key(name) && self.measures_kilometres() && !is_told.contains(&true)).then(
            || {
                let gap = LEAST_GAP * self.extent.get_or_init(|| self.mean_distance_from_middle());
                let gap: f64 = format!("{gap:.1e}").parse().expect("a printed number can be read");
                (name.to_owned(), format!("{gap}km").into())
            },
        )
    }

    fn mean_distance_from_middle(&self) -> f64 {
        let degrees =
            |at: usize| self.roles.variables[self.encoding.units()[0][at]].values.numbers();
        let [latitudes, longitudes] = [0, 1].map(|at| degrees(at).unwrap_or_default());
        let places = latitudes.iter().zip(longitudes).map(|(&north, &east)| on_globe(north, east));
        let places = Vec::from_iter(places.filter(|place| place[1].is_finite()));
        let mean = |of: &dyn Fn(&[f64; 3]) -> f64| {
            places.iter().map(of).sum::<f64>() / places.len().max(1) as f64
        };
        let [a, b, c] = [0, 1, 2].map(|at| mean(&|place| place[at]));
        EARTH_RADIUS_KM * mean(&|[x, y, z]| (x - a).hypot(y - b).hypot(z - c))
    }

    /// Whether a height, and not a number of clusters, cuts the hierarchy.
    pub(super) fn has_threshold(&self) -> bool {
        self.is_given("distance_threshold")
    }

    fn is_given(&self, name: &str) -> bool {
        self.options.params.get(name).is_some_and(|value| !value.is_null())
    }

    /// Places are points on a globe, between which straight lines are in the order of great circles.
    fn add_metric(&self, params: &mut Map<String, Value>) -> Result<()> {
        if params.get("metric").is_some_and(|metric| metric == "haversine") {
            if !self.encoding.is_in_kilometres() {
                return Err(no_place(for_caller("`metric='haversine'`")));
            }
            params.remove("metric");
        }
        if self.usual_method().metric == Metric::Cosine {
            params.entry("metric").or_insert("cosine".into());
        }
        Ok(())
    }

    fn measures_kilometres(&self) -> bool {
        self.encoding.is_in_kilometres()
            && self.options.params.get("metric").is_none_or(|metric| metric != "cosine")
    }

    /// Ward's heights grow with the clusters, and are no way between two places.
    fn is_along_the_globe(&self, name: &str) -> bool {
        let is_ward = self.options.params.get("linkage").is_none_or(|linkage| linkage == "ward");
        self.measures_kilometres() && !(name == "distance_threshold" && is_ward)
    }

    /// On a place, a distance is along a great circle, and in kilometres unless it has a unit.
    fn prepared_distance(&self, name: &str, given: &Value) -> Result<Value> {
        let distance = match (given.as_f64(), given.as_str()) {
            (Some(number), _) => number,
            (_, None) => return Ok(given.clone()),
            (_, Some(text)) => match (kilometres(text), option_name(name)) {
                (None, option) => {
                    return Err(refusal(format!(
                        "{option}: {} is no distance; give a number or, for latitude and longitude, one with km, m or mi",
                        quoted(text)
                    )));
                }
                (Some(distance), _) if self.measures_kilometres() => distance,
                (_, option) if self.encoding.is_in_kilometres() => {
                    let remedy = for_caller("drop the unit or `metric`");
                    return Err(refusal(format!("{option}: a cosine has no unit; {remedy}")));
                }
                (_, option) => return Err(no_place(format!("{option} with a unit"))),
            },
        };
        let half_angle = distance / (2.0 * EARTH_RADIUS_KM);
        let is_arc = (0.0..std::f64::consts::FRAC_PI_2).contains(&half_angle);
        Ok(match is_arc && self.is_along_the_globe(name) {
            true => (2.0 * EARTH_RADIUS_KM * half_angle.sin()).into(),
            false if given.is_number() => given.clone(),
            false => distance.into(),
        })
    }

    fn stated_distance(&self, name: &str, prepared: f64) -> Value {
        if !self.is_along_the_globe(name) {
            return rounded_up(prepared).into();
        }
        let arc = 2.0 * EARTH_RADIUS_KM * (prepared / (2.0 * EARTH_RADIUS_KM)).min(1.0).asin();
        format!("{}km", rounded_up(arc)).into()
    }

    /// A count of one is the row itself, and less than that is a share.
    fn count_in_sample(&self, name: &str, given: &Value) -> Result<Value> {
        let Some(count) = given.as_f64().filter(|&count| count > 1.0 && self.rows_per_row > 1.0)
        else {
            return Ok(given.clone());
        };
        match (count / self.rows_per_row).round() as u64 {
            0 | 1 => Err(self
                .table
                .error(format!(
                    "it does not fit in memory, and a sample of {} cannot show groups of {given}; raise {} to {} or more, {}",
                    counted(self.table.n_rows(), "row"),
                    option_name(name),
                    (1.5 * self.rows_per_row).floor() + 1.0,
                    for_caller("or allow more with `memory`")
                ))
                .into()),
            count => Ok(count.into()),
        }
    }
}

fn is_distance(schema: &Value) -> bool {
    schema["unit"] == "distance"
}

fn refusal(problem: String) -> Error {
    klump::Error::Parameter(problem).into()
}

fn no_place(request: String) -> Error {
    let remedy = for_caller(
        "call them lat and lon, give them in degrees, and choose them alone with `columns`",
    );
    refusal(format!(
        "{request} needs a latitude and a longitude as the only used columns; {remedy}"
    ))
}

/// Reads `2km`, `500 m` or `1.5mi`.
fn kilometres(text: &str) -> Option<f64> {
    let text = text.trim().to_ascii_lowercase();
    let (number, factor) =
        UNITS.iter().find_map(|(unit, factor)| Some((text.strip_suffix(unit)?, factor)))?;
    number.trim().parse::<f64>().ok().map(|number| number * factor).filter(|km| km.is_finite())
}

/// To six digits. Upwards, since a chosen distance is often that of two rows, which it must reach.
fn rounded_up(value: f64) -> f64 {
    format!("{:.5e}", value * (1.0 + 5e-6)).parse().expect("a printed number can be read")
}

/// Under small row weights it is a weight that no whole number can stand for.
fn stated_count(count: f64) -> Value {
    if count >= 2.0 { (count.round() as u64).into() } else { rounded_up(count).into() }
}

/// Refuses a parameter that the method lacks, and lists those that can be given with a table.
fn check_names(params: &Map<String, Value>, own: &Map<String, Value>) -> Result<()> {
    let Some(unknown) = params.keys().find(|&name| !own.contains_key(name)) else { return Ok(()) };
    let own: Vec<_> = own.keys().map(|name| format!("`{name}`")).collect();
    Err(refusal(format!("{unknown}: no such keyword; the method's own are {}", own.join(", "))))
}
