//! The scores that a model gives to the tokens of a store.

use std::ops::Range;

use super::Model;
use super::edit::Row;
use crate::error::ensure;
use crate::lattice::rows::{self, Aligned, Rows, padded};
use crate::lattice::{Chain, dense};
use crate::store::{Sparse, Store, Vectors, are_offsets};
use crate::train::Targets;
use crate::{NONE, Result, memory};

/// What decoding must respect. An empty list forbids nothing.
#[derive(Clone, Debug, Default)]
pub struct Constraints {
    /// Which labels may begin a sequence.
    pub first: Vec<bool>,
    /// Which of the `labels²` pairs may follow each other.
    pub pairs: Vec<bool>,
    /// Which labels may end a sequence.
    pub last: Vec<bool>,
    /// The labels that each token may have.
    pub tokens: Option<Targets>,
}

fn forbid(scores: &mut [f32], allowed: &[bool]) {
    for (score, _) in scores.iter_mut().zip(allowed).filter(|(_, allowed)| !**allowed) {
        *score = f32::NEG_INFINITY;
    }
}

impl Constraints {
    pub(crate) fn check(&self, labels: usize, tokens: usize) -> Result<()> {
        let lists = [(&self.first, labels), (&self.pairs, labels * labels), (&self.last, labels)];
        ensure!(
            lists.iter().all(|(list, length)| list.is_empty() || list.len() == *length)
                && self.tokens.as_ref().is_none_or(|allowed| allowed.labels == labels),
            "the constraints do not fit {labels} labels"
        );
        self.tokens.as_ref().map_or(Ok(()), |allowed| allowed.check(tokens))
    }

    pub(crate) fn chain(&self, labels: usize, transitions: &[f32]) -> Chain {
        let mut transitions = transitions.to_vec();
        forbid(&mut transitions, &self.pairs);
        Chain::new(labels, &transitions)
    }

    /// The chain on which all that is allowed scores 0, for choosing among scores such as votes.
    pub(crate) fn level_chain(
        &self,
        labels: usize,
        offsets: &[usize],
        tokens: usize,
    ) -> Result<Chain> {
        ensure!((1..=super::MAX_LABELS).contains(&labels), "cannot choose among {labels} labels");
        ensure!(are_offsets(offsets, tokens), "the sequences do not cover the tokens");
        self.check(labels, tokens)?;
        Ok(self.chain(labels, &vec![0.0; labels * labels]))
    }

    /// Gives forbidden labels the score minus infinity, in the padded rows of one sequence.
    pub(crate) fn apply(&self, labels: usize, tokens: Range<usize>, state: &mut [f32]) {
        let pitch = padded(labels);
        if let Some(last) = tokens.len().checked_sub(1) {
            forbid(state, &self.first);
            forbid(&mut state[last * pitch..], &self.last);
        }
        let Some(allowed) = &self.tokens else { return };
        for (row, &id) in state.chunks_exact_mut(pitch).zip(&allowed.ids[tokens]) {
            match allowed.set(id) {
                Some(set) => forbid(row, set),
                None => {
                    let score = row[id as usize];
                    row.fill(f32::NEG_INFINITY);
                    row[id as usize] = score;
                }
            }
        }
    }
}

/// A model applied to a store, as far as the scores of its bundles.
pub struct Scorer<'a> {
    /// The store.
    pub store: &'a Store,
    /// The shared transition scores, with the constraints.
    pub chain: Chain,
    constraints: &'a Constraints,
    state: Scores,
    edges: Option<Scores>,
}

/// Padded rows of scores: one for each bundle, and one for each row of each table of vectors.
struct Scores {
    bundles: Aligned,
    vectors: Vec<Aligned>,
}

impl<'a> Scorer<'a> {
    /// Scores the bundles.
    pub fn new(model: &Model, store: &'a Store, constraints: &'a Constraints) -> Result<Self> {
        let (base, labels) = (model.base(), model.base().labels());
        ensure!(
            store.features() == base.features(),
            "the data is numbered by {} features and the model by {}; align them by name",
            store.features(),
            base.features()
        );
        constraints.check(labels, store.tokens().rows())?;
        let (bundles, pairs) = (store.bundles(), labels * labels);
        let has_edges = !base.edge_features().is_empty();
        let width = padded(labels) + if has_edges { padded(pairs) } else { 0 };
        let vectors: usize = store.vectors().iter().map(|vectors| vectors.table.rows()).sum();
        let longest = (0..store.sequences()).map(|at| store.sequence(at).len()).max().unwrap_or(0);
        let floats = (bundles.rows() + vectors + longest) as f64 * width as f64;
        memory::require_floats("tagging this much at once", floats)?;

        let state = Scores {
            bundles: score_bundles(model, bundles, (base.state(), base.state_rows()), Row::State),
            vectors: score_vectors(store, labels, |feature, out| {
                out.copy_from_slice(&base.state()[feature as usize * labels..][..labels]);
                model.edit(Row::State(feature), out);
            }),
        };
        let edges = has_edges.then(|| {
            let bundles =
                bundles.filter_map(|feature, value| Some((base.edge_row(feature)? as u32, value)));
            let row = |row: u32| Row::Edges(base.edge_features()[row as usize]);
            Scores {
                bundles: score_bundles(model, &bundles, (base.edges(), base.edge_rows()), row),
                vectors: score_vectors(store, pairs, |feature, out| {
                    if let Some(row) = base.edge_row(feature) {
                        out.copy_from_slice(&base.edges()[row * pairs..][..pairs]);
                        model.edit(Row::Edges(feature), out);
                    }
                }),
            }
        });
        Ok(Self {
            store,
            chain: constraints.chain(labels, &model.transitions()),
            constraints,
            state,
            edges,
        })
    }

    /// The number of labels.
    pub fn labels(&self) -> usize {
        self.chain.labels()
    }

    /// Whether tokens have transition scores of their own.
    pub fn has_edges(&self) -> bool {
        self.edges.is_some()
    }

    /// One sequence's padded rows of state scores, with the constraints, and of edge scores, if any.
    pub fn sequence<'b>(
        &self,
        sequence: usize,
        buffers: &'b mut [Aligned; 2],
    ) -> (&'b mut [f32], &'b mut [f32]) {
        let (labels, tokens) = (self.labels(), self.store.sequence(sequence));
        let score = |scores: &Scores, width: usize, buffer: &'b mut Aligned| {
            let out = buffer.scratch(tokens.len() * padded(width));
            let bundles = Rows::padded(&scores.bundles, width);
            rows::multiply(self.store.tokens(), tokens.clone(), bundles, out);
            for (vectors, scores) in self.store.vectors().iter().zip(&scores.vectors) {
                let rows = out.chunks_exact_mut(padded(width)).zip(&vectors.rows[tokens.clone()]);
                for (out, &row) in rows.filter(|(_, row)| **row != NONE) {
                    let own = &scores[row as usize * out.len()..];
                    out.iter_mut().zip(own).for_each(|(sum, score)| *sum += score);
                }
            }
            out
        };
        let [state, edges] = buffers;
        let state = score(&self.state, labels, state);
        let edges = self.edges.as_ref().map(|scores| score(scores, labels * labels, edges));
        self.constraints.apply(labels, tokens, state);
        (state, edges.unwrap_or_default())
    }
}

/// Each table of vectors times the `width` weights that `weights` writes for a feature.
fn score_vectors(store: &Store, width: usize, weights: impl Fn(u32, &mut [f32])) -> Vec<Aligned> {
    let score = |Vectors { table, features, .. }: &Vectors| {
        let rows: Vec<u32> = (0..table.rows() as u32).collect();
        let mut scores = Aligned::zeros(rows.len() * padded(width));
        let weights = |column: usize, out: &mut [f32]| {
            if features[column] != NONE {
                weights(features[column], out);
            }
        };
        dense::multiply((table, &rows), width, weights, &mut scores);
        scores
    };
    store.vectors().iter().map(score).collect()
}

/// `bundles × weights`. With edits, only the rows that the bundles use are copied and edited.
fn score_bundles(
    model: &Model,
    bundles: &Sparse,
    (weights, rows): (&[f32], Rows),
    row: impl Fn(u32) -> Row + Sync,
) -> Aligned {
    let (width, pitch) = (rows.width(), padded(rows.width()));
    let mut scores = Aligned::zeros(bundles.rows() * pitch);
    if model.edits().is_empty() {
        rows::multiply_all(bundles, rows, &mut scores, pitch);
        return scores;
    }
    let edit = |used: u32, out: &mut [f32]| {
        out[..width].copy_from_slice(&weights[used as usize * width..][..width]);
        model.edit(row(used), &mut out[..width]);
    };
    if 8 * bundles.columns().len() < weights.len() / width {
        let (compact, used) = bundles.compacted(0..bundles.rows());
        let mut edited = vec![0.0; used.len() * pitch];
        used.iter().zip(edited.chunks_exact_mut(pitch)).for_each(|(&used, out)| edit(used, out));
        rows::multiply_all(&compact, Rows::padded(&edited, width), &mut scores, pitch);
    } else {
        let mut used = vec![NONE; weights.len() / width];
        bundles.columns().iter().for_each(|&column| used[column as usize] = column);
        let mut edited = vec![0.0; used.len() * pitch];
        crate::parallel::map(
            used.chunks(4096).zip(edited.chunks_mut(4096 * pitch)),
            |(used, edited)| {
                let rows = used.iter().zip(edited.chunks_exact_mut(pitch));
                rows.filter(|(used, _)| **used != NONE).for_each(|(&used, out)| edit(used, out));
            },
        );
        rows::multiply_all(bundles, Rows::padded(&edited, width), &mut scores, pitch);
    }
    scores
}
