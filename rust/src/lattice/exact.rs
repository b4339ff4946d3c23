//! Forward-backward in log space and double precision, for a sequence whose scores differ by more
//! than single precision can hold.

use super::chain::Potentials;

/// A sum of potentials below this may have lost terms to underflow.
const TINY: f64 = 1e-250;

/// The log-space recursions of one sequence. Arrays are `tokens × labels`.
pub(super) struct Exact {
    labels: usize,
    /// `ln` of the summed potentials of all prefixes that end in the label.
    prefixes: Vec<f64>,
    /// The same for suffixes that begin with the label, its own state score included.
    suffixes: Vec<f64>,
    state: Vec<f64>,
    /// `tokens × labels²` scores that replace the chain's, or nothing.
    edges: Vec<f64>,
    pub log_partition: f64,
}

fn log_sum_exp(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = terms.clone().fold(f64::MIN, f64::max);
    largest + terms.map(|term| (term - largest).exp()).sum::<f64>().ln()
}

impl Exact {
    pub fn new(potentials: &Potentials, state: Vec<f64>, edges: Vec<f64>) -> Self {
        let labels = potentials.chain.labels;
        let tokens = state.len() / labels;
        let (mut prefixes, mut suffixes) = (state.clone(), state.clone());
        let mut exact =
            Self { labels, prefixes: vec![], suffixes: vec![], state, edges, log_partition: 0.0 };
        let mut scaled = vec![0.0; labels];
        for token in 1..tokens {
            let (before, after) = prefixes[(token - 1) * labels..].split_at_mut(labels);
            exact.extend(potentials, token, before, after, &mut scaled, |known, new| (known, new));
        }
        for token in (1..tokens).rev() {
            let (before, after) = suffixes[(token - 1) * labels..].split_at_mut(labels);
            let after = &after[..labels];
            exact.extend(potentials, token, after, before, &mut scaled, |known, new| (new, known));
        }
        exact.log_partition = log_sum_exp(suffixes[..labels].iter().copied());
        Self { prefixes, suffixes, ..exact }
    }

    /// `new[n] += ln Σ_k exp(known[k] + score of pair(k, n))`, across the edge into `token`.
    fn extend(
        &self,
        potentials: &Potentials,
        token: usize,
        known: &[f64],
        new: &mut [f64],
        scaled: &mut [f64],
        pair: impl Fn(usize, usize) -> (usize, usize) + Copy,
    ) {
        let labels = self.labels;
        let largest = known.iter().copied().fold(f64::MIN, f64::max);
        scaled.iter_mut().zip(known).for_each(|(scaled, known)| *scaled = (known - largest).exp());
        for (n, new) in new[..labels].iter_mut().enumerate() {
            let pairs = (0..labels).map(move |k| (k, pair(k, n)));
            let shared =
                pairs.clone().map(|(k, (i, j))| scaled[k] * potentials.precise[i * labels + j]);
            let sum = if self.edges.is_empty() { shared.sum() } else { 0.0 };
            *new += if sum > TINY {
                largest + potentials.shift + sum.ln()
            } else {
                log_sum_exp(pairs.map(|(k, (i, j))| known[k] + self.edge(potentials, token, i, j)))
            };
        }
    }

    fn edge(&self, potentials: &Potentials, token: usize, from: usize, to: usize) -> f64 {
        let own = self.edges.get((token * self.labels + from) * self.labels + to).copied();
        own.unwrap_or_else(|| f64::from(potentials.chain.after(from)[to]))
    }

    /// Too small a probability is 0, not a denormal, and so is that of a forbidden label.
    fn probability(&self, score: f64) -> f64 {
        let log = score - self.log_partition;
        if log > -60.0 { log.min(0.0).exp() } else { 0.0 }
    }

    pub fn marginal(&self, token: usize, label: usize) -> f64 {
        let at = token * self.labels + label;
        self.probability(self.prefixes[at] + (self.suffixes[at] - self.state[at]))
    }

    /// The probability that `token` has the label `to` and the one before it `from`.
    pub fn pair(&self, potentials: &Potentials, token: usize, from: usize, to: usize) -> f64 {
        let prefix = self.prefixes[(token - 1) * self.labels + from];
        let suffix = self.suffixes[token * self.labels + to];
        self.probability(prefix + self.edge(potentials, token, from, to) + suffix)
    }
}
