//! One scrape of a service's `/metrics`.

/// The series of one scrape, each as its text and its value.
#[derive(Debug)]
pub struct Metrics(Vec<(String, f64)>);

impl Metrics {
    pub(super) fn parse(text: &str) -> Self {
        let samples = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
            let (series, value) = line.rsplit_once(' ')?;
            Some((series.to_owned(), value.parse().ok()?))
        });
        Self(samples.collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds a series, unless there is one of that name already.
    pub(super) fn supply(&mut self, series: &str, value: f64) {
        if self.sum(series.split('{').next().unwrap_or(series), &[]).is_none() {
            self.0.push((series.to_owned(), value));
        }
    }

    /// The sum of the series called `name` that have all these labels, or `None` if there is none.
    pub fn sum(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let wanted: Vec<_> =
            labels.iter().map(|(label, value)| format!("{label}=\"{value}\"")).collect();
        let matches = |series: &str| {
            let (its_name, its_labels) = series.split_once('{').unwrap_or((series, ""));
            its_name == name
                && wanted
                    .iter()
                    .all(|pair| its_labels.trim_end_matches('}').split(',').any(|its| its == pair))
        };
        self.0
            .iter()
            .filter(|(series, _)| matches(series))
            .map(|(_, value)| *value)
            .reduce(|a, b| a + b)
    }
}
