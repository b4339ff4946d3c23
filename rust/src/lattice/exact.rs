//! Forward-backward in log space and double precision, for a sequence whose scores differ by more
//! than single precision can hold.

use std::sync::Arc;

use super::chain::Potentials;
use super::matrix::times_doubles;
use super::simd::vectorized;

/// A term whose logarithm is this far below a sum's is left out. Scores that need this path lie so
/// far apart that most sums then have one term, and cost no exponential.
const NEGLIGIBLE: f64 = -24.0;

/// Beyond this `|ln Z|`, the rounding of a double shows in the probabilities.
const MAX_LOG_PARTITION: f64 = 1e13;

/// From this many labels on, a step is quicker as a product of [`Doubles`].
const MANY_LABELS: usize = 32;
/// Factors with a lower logarithm count as 0 in such a product, so that nothing is denormal.
const LEAST_FACTOR: f64 = -345.0;
/// A smaller sum might miss those factors, and is done term by term.
const LEAST_SUM: f64 = 1e-130;

/// A chain in double precision, which all sequences on this path share.
pub(super) struct Doubles {
    /// `labels²`.
    scores: Arc<Vec<f64>>,
    /// The potentials and their transpose, in rows whose length is a multiple of 4.
    forward: Vec<f64>,
    backward: Vec<f64>,
}

fn factor(log: f64) -> f64 {
    if log > LEAST_FACTOR { log.exp() } else { 0.0 }
}

impl Doubles {
    fn new(potentials: &Potentials) -> Self {
        let (chain, pitch) = (&potentials.chain, potentials.chain.labels.next_multiple_of(4));
        let mut forward = vec![0.0; chain.labels * pitch];
        let mut backward = forward.clone();
        for from in 0..chain.labels {
            for (to, &score) in chain.after(from).iter().enumerate() {
                let potential = factor(f64::from(score) - potentials.shift);
                (forward[from * pitch + to], backward[to * pitch + from]) = (potential, potential);
            }
        }
        let scores = (0..chain.labels).flat_map(|from| chain.after(from)).map(|&own| own.into());
        Self { scores: Arc::new(scores.collect()), forward, backward }
    }
}

/// Adds `ln Σ_i exp(logs[i] + score(i, j))` to each `out[j]`. `product` is the matrix of
/// `exp(score - shift)` with that shift, if there is one.
#[inline]
fn step(
    logs: &[f64],
    score: impl Fn(usize, usize) -> f64,
    product: Option<(&[f64], f64)>,
    out: &mut [f64],
) {
    let (mut sums, mut taken_out) = (Vec::new(), 0.0);
    if let Some((matrix, shift)) = product {
        let largest = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let factors: Vec<f64> = logs.iter().map(|log| factor(log - largest)).collect();
        (sums, taken_out) = (vec![0.0; logs.len().next_multiple_of(4)], largest + shift);
        vectorized(
            #[inline(always)]
            || times_doubles(&factors, matrix, &mut sums),
        );
    }
    for (j, out) in out.iter_mut().enumerate() {
        *out += match sums.get(j) {
            Some(&sum) if sum > LEAST_SUM => taken_out + sum.ln(),
            _ => log_sum_exp(logs.iter().enumerate().map(|(i, log)| log + score(i, j))),
        };
    }
}

/// The log-space recursions of one sequence. Arrays are `tokens × labels`.
pub(super) struct Exact {
    labels: usize,
    /// `ln` of the summed potentials of all prefixes that end in the label.
    prefixes: Vec<f64>,
    /// The same for suffixes that begin with the label, its own state score included.
    suffixes: Vec<f64>,
    state: Vec<f64>,
    /// `labels²` transition scores, for all tokens alike or for each.
    edges: Arc<Vec<f64>>,
    pub log_partition: f64,
}

fn log_sum_exp(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = terms.clone().fold(f64::NEG_INFINITY, |a, b| if b > a { b } else { a });
    let gaps = terms.map(|term| term - largest).filter(|&gap| gap > NEGLIGIBLE);
    let sum: f64 = gaps.map(|gap| if gap == 0.0 { 1.0 } else { gap.exp() }).sum();
    if sum > 1.0 { largest + sum.ln() } else { largest }
}

impl Exact {
    /// `edges` is empty, or has each token's transition scores in place of the chain's.
    pub fn new(potentials: &Potentials, state: Vec<f64>, edges: Vec<f64>) -> Self {
        let labels = potentials.chain.labels;
        let shared =
            edges.is_empty().then(|| potentials.doubles.get_or_init(|| Doubles::new(potentials)));
        let edges = shared.map_or_else(|| Arc::new(edges), |own| own.scores.clone());
        let products = shared.filter(|_| labels >= MANY_LABELS);
        let forward = products.map(|own| (&own.forward[..], potentials.shift));
        let backward = products.map(|own| (&own.backward[..], potentials.shift));
        let (mut prefixes, mut suffixes) = (state.clone(), state.clone());
        let mut exact =
            Self { labels, prefixes: vec![], suffixes: vec![], state, edges, log_partition: 0.0 };
        let tokens = prefixes.len() / labels;
        for token in 1..tokens {
            let (before, after) =
                prefixes[(token - 1) * labels..][..2 * labels].split_at_mut(labels);
            let edges = exact.edges_into(token);
            step(before, |from, to| edges[from * labels + to], forward, after);
        }
        for token in (1..tokens).rev() {
            let (before, after) =
                suffixes[(token - 1) * labels..][..2 * labels].split_at_mut(labels);
            let edges = exact.edges_into(token);
            step(after, |to, from| edges[from * labels + to], backward, before);
        }
        exact.log_partition = log_sum_exp(suffixes[..labels].iter().copied());
        Self { prefixes, suffixes, ..exact }
    }

    /// Whether the scores are so large that rounding spoils the probabilities.
    pub fn is_imprecise(&self) -> bool {
        self.log_partition.abs() > MAX_LOG_PARTITION
    }

    #[inline]
    fn edges_into(&self, token: usize) -> &[f64] {
        let pairs = self.labels * self.labels;
        &self.edges[if self.edges.len() > pairs { token * pairs } else { 0 }..][..pairs]
    }

    /// The probability of labellings with this summed score. A forbidden label's may be NaN, and gives 0.
    #[inline]
    fn probability(&self, score: f64) -> f64 {
        let log = score - self.log_partition;
        if log > NEGLIGIBLE { log.min(0.0).exp() } else { 0.0 }
    }

    #[inline]
    pub fn marginal(&self, token: usize, label: usize) -> f64 {
        let at = token * self.labels + label;
        self.probability(self.prefixes[at] + (self.suffixes[at] - self.state[at]))
    }

    /// The probability that `token` has the label `to` and the one before it `from`.
    #[inline]
    pub fn pair(&self, token: usize, from: usize, to: usize) -> f64 {
        let prefix = self.prefixes[(token - 1) * self.labels + from];
        let suffix = self.suffixes[token * self.labels + to];
        self.probability(prefix + self.edges_into(token)[from * self.labels + to] + suffix)
    }
}
