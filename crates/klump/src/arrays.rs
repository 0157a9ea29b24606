//! Arrays of `ndarray`, in and out.

use ndarray::{Array2, ArrayView1, ArrayView2};

use crate::{Data, Element, Error, Fit, Model, Result, Run};

impl<'a> Data<'a> {
    /// Views an array in standard layout, which is row-major and contiguous.
    ///
    /// ```
    /// use klump::{Algorithm, Data, KMeans};
    /// use ndarray::array;
    ///
    /// let rows = array![[0.0, 0.0], [0.0, 1.0], [10.0, 0.0], [10.0, 1.0]];
    /// let fit = KMeans::new(2).fit(&Data::from_array(rows.view())?)?;
    /// assert_eq!(fit.labels_view(), array![0, 0, 1, 1]);
    /// assert_eq!(fit.model.centers_view(), array![[0.0, 0.5], [10.0, 0.5]]);
    /// assert!(Data::from_array(rows.t()).is_err());
    /// # Ok::<(), klump::Error>(())
    /// ```
    pub fn from_array<T: Element>(rows: ArrayView2<'a, T>) -> Result<Self> {
        let problem = "the array is not row-major and contiguous; pass its `as_standard_layout()`";
        Self::new(rows.to_slice().ok_or_else(|| Error::Data(problem.into()))?, rows.ncols())
    }
}

impl Fit {
    /// The [`labels`](Self::labels) as an array.
    pub fn labels_view(&self) -> ArrayView1<'_, u32> {
        self.labels.as_slice().into()
    }
}

impl Model {
    /// The [`centers`](Self::centers), one to a row.
    pub fn centers_view(&self) -> ArrayView2<'_, f64> {
        let shape = (self.centers().len() / self.n_cols(), self.n_cols());
        ArrayView2::from_shape(shape, self.centers()).expect("the centres are whole rows")
    }

    /// The result of [`transform`](Self::transform), with a column for each cluster.
    pub fn transform_array(&self, data: &Data, run: &Run) -> Result<Array2<f64>> {
        self.transform(data, run).map(|cells| self.by_cluster(data, cells))
    }

    /// The [`memberships`](Self::memberships), with a column for each cluster.
    pub fn memberships_array(&self, data: &Data, run: &Run) -> Result<Array2<f64>> {
        self.memberships(data, run).map(|cells| self.by_cluster(data, cells))
    }

    fn by_cluster(&self, data: &Data, cells: Vec<f64>) -> Array2<f64> {
        Array2::from_shape_vec((data.n_rows(), self.n_clusters()), cells)
            .expect("each row has a value for each cluster")
    }
}
