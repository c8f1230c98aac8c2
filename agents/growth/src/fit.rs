//! Weighted least squares on up to three terms.

pub const MOST_TERMS: usize = 3;

/// The terms' values at one count; those that a model lacks are 0.
pub type Row = [f64; MOST_TERMS];

pub struct Fit {
    pub coefficients: Row,
    /// Of the normal equations' matrix.
    inverse: [Row; MOST_TERMS],
}

impl Fit {
    /// From each point's row, value and weight. None if the terms cannot be told apart.
    pub fn new(terms: usize, points: impl Iterator<Item = (Row, f64, f64)>) -> Option<Self> {
        let (mut normal, mut moments) = ([Row::default(); MOST_TERMS], Row::default());
        for (row, value, weight) in points {
            for (index, factor) in row.map(|entry| entry * weight).into_iter().enumerate() {
                moments[index] += factor * value;
                normal[index].iter_mut().zip(row).for_each(|(sum, entry)| *sum += factor * entry);
            }
        }
        (terms..MOST_TERMS).for_each(|unused| normal[unused][unused] = 1.0);
        let [a, b, c] = normal;
        let cofactors = [cross(b, c), cross(c, a), cross(a, b)];
        let determinant = dot(a, cofactors[0]);
        let inverse = cofactors.map(|row| row.map(|entry| entry / determinant));
        let distinct = determinant > 1e-12 * a[0] * b[1] * c[2];
        distinct.then(|| Self { coefficients: inverse.map(|row| dot(row, moments)), inverse })
    }

    pub fn at(&self, row: Row) -> f64 {
        dot(self.coefficients, row)
    }

    /// The variance of the fitted value, if a point of weight 1 has a variance of 1.
    pub fn variance_at(&self, row: Row) -> f64 {
        dot(self.inverse.map(|line| dot(line, row)), row)
    }

    /// What the other points predict for one of those that were fitted.
    pub fn left_out(&self, (row, value, weight): (Row, f64, f64)) -> f64 {
        value - (value - self.at(row)) / (1.0 - weight * self.variance_at(row)).max(1e-6)
    }
}

fn dot(a: Row, b: Row) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: Row, b: Row) -> Row {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}
