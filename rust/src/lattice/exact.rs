//! Forward-backward in log space and double precision, for a sequence whose scores differ by more
//! than single precision can hold.

use super::chain::Chain;

/// A term whose logarithm is this far below a sum's is left out. Scores that need this path lie so
/// far apart that most sums then have one term, and cost no exponential.
const NEGLIGIBLE: f64 = -24.0;

/// The log-space recursions of one sequence. Arrays are `tokens × labels`.
pub(super) struct Exact {
    labels: usize,
    /// `ln` of the summed potentials of all prefixes that end in the label.
    prefixes: Vec<f64>,
    /// The same for suffixes that begin with the label, its own state score included.
    suffixes: Vec<f64>,
    state: Vec<f64>,
    /// `labels²` transition scores, for all tokens alike or for each.
    edges: Vec<f64>,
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
    pub fn new(chain: &Chain, state: Vec<f64>, mut edges: Vec<f64>) -> Self {
        let labels = chain.labels;
        if edges.is_empty() {
            edges.extend(
                (0..labels).flat_map(|from| chain.after(from)).map(|&score| f64::from(score)),
            );
        }
        let (mut prefixes, mut suffixes) = (state.clone(), state.clone());
        let mut exact =
            Self { labels, prefixes: vec![], suffixes: vec![], state, edges, log_partition: 0.0 };
        let tokens = prefixes.len() / labels;
        for token in 1..tokens {
            let (before, after) =
                prefixes[(token - 1) * labels..][..2 * labels].split_at_mut(labels);
            let edges = exact.edges_into(token);
            for (to, prefix) in after.iter_mut().enumerate() {
                *prefix +=
                    log_sum_exp((0..labels).map(|from| before[from] + edges[from * labels + to]));
            }
        }
        for token in (1..tokens).rev() {
            let (before, after) =
                suffixes[(token - 1) * labels..][..2 * labels].split_at_mut(labels);
            for (suffix, edges) in
                before.iter_mut().zip(exact.edges_into(token).chunks_exact(labels))
            {
                *suffix += log_sum_exp(after.iter().zip(edges).map(|(after, edge)| after + edge));
            }
        }
        exact.log_partition = log_sum_exp(suffixes[..labels].iter().copied());
        Self { prefixes, suffixes, ..exact }
    }

    #[inline]
    fn edges_into(&self, token: usize) -> &[f64] {
        let pairs = self.labels * self.labels;
        &self.edges[if self.edges.len() > pairs { token * pairs } else { 0 }..][..pairs]
    }

    /// That of a forbidden label, whose score may be NaN, is 0.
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
