//! The readings of one scrape.

use std::collections::BTreeMap;

use prometheus::TextEncoder;
use prometheus::proto::{Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType};

type Labels<'a> = &'a [(&'a str, &'a str)];

/// Collects readings, and writes them as Prometheus text.
#[derive(Default)]
pub struct Scrape(BTreeMap<&'static str, MetricFamily>);

impl Scrape {
    /// A value that goes up and down.
    pub fn gauge(&mut self, name: &'static str, help: &str, labels: Labels, value: impl Into<f64>) {
        let mut gauge = Gauge::default();
        gauge.set_value(value.into());
        self.series(name, help, MetricType::GAUGE, labels).set_gauge(gauge);
    }

    /// A counter for each of `counts`, told apart by the label called `by`.
    pub fn counters(
        &mut self,
        name: &'static str,
        help: &str,
        labels: Labels,
        (by, counts): (&str, BTreeMap<&'static str, u64>),
    ) {
        for (label, count) in counts {
            let mut counter = Counter::default();
            counter.set_value(count as f64);
            let labels = [labels, &[(by, label)]].concat();
            self.series(name, help, MetricType::COUNTER, &labels).set_counter(counter);
        }
    }

    pub(crate) fn encode(self, mut families: Vec<MetricFamily>) -> prometheus::Result<String> {
        families.extend(self.0.into_values());
        TextEncoder::new().encode_to_string(&families)
    }

    fn series(
        &mut self,
        name: &'static str,
        help: &str,
        kind: MetricType,
        labels: Labels,
    ) -> &mut Metric {
        let family = self.0.entry(name).or_insert_with(|| {
            let mut family = MetricFamily::default();
            family.set_name(name.to_owned());
            family.set_help(help.to_owned());
            family.set_field_type(kind);
            family
        });
        let labels = labels.iter().map(|&(name, value)| {
            let mut pair = LabelPair::default();
            pair.set_name(name.to_owned());
            pair.set_value(value.to_owned());
            pair
        });
        family.mut_metric().push_mut(Metric::from_label(labels.collect()))
    }
}
