//! Running counts of the members' votes (report 5.2.1).
//!
//! Each token keeps its leading label and a lower bound on that one's lead, which a ballot for
//! another label lowers by one. Asking for the winners looks only at the tokens whose lead may be
//! gone, which makes asking after every ballot about as cheap as counting it.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::error::ensure;
use crate::lattice::Chain;
use crate::lattice::rows::{Aligned, padded};
use crate::lattice::viterbi::best_path;
use crate::model::Constraints;
use crate::{Error, Result, memory, random};

/// A token with no vote.
const MISSING: i16 = -1;
/// The most that breaking ties adds to a label's score.
const TIE_BREAK: f32 = 1.0 / 64.0;

/// How counts decide.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rule {
    /// Decides ties. The draw depends on a token's place in its sequence, and not on the other
    /// sequences. Without a seed the last label wins a tie.
    pub seed: Option<u64>,
    /// A label that loses to any other with at least this share of the votes.
    pub handicap: Option<(usize, f64)>,
}

/// The best allowed labels of a sequence whose leaders break the constraints.
#[derive(Default)]
struct Repair {
    path: Vec<u16>,
    /// `path` stays the best while there are fewer ballots than this.
    due: usize,
    /// How many ballots it is next tried against.
    stride: usize,
}

/// The votes so far, and who wins by them.
pub struct Counter {
    labels: usize,
    offsets: Vec<usize>,
    constraints: Constraints,
    chain: Chain,
    rule: Rule,
    /// `tokens × labels`.
    counts: Vec<u32>,
    /// Each token's best label on its own, which holds while its lead is above 0.
    leaders: Vec<i16>,
    leads: Vec<i16>,
    repairs: BTreeMap<usize, Repair>,
    ballots: usize,
}

impl Counter {
    /// No votes yet on the sequences that `offsets` mark.
    pub fn new(
        labels: usize,
        offsets: Vec<usize>,
        constraints: Constraints,
        rule: Rule,
    ) -> Result<Self> {
        let tokens = offsets.last().copied().unwrap_or(0);
        let chain = constraints.level_chain(labels, &offsets, tokens)?;
        ensure!(
            rule.handicap
                .is_none_or(|(label, share)| label < labels && (0.0..=1.0).contains(&share)),
            "a handicap needs one of the labels, and a share from 0 to 1"
        );
        memory::require_floats("voting on this much at once", tokens as f64 * labels as f64)?;
        Ok(Self {
            labels,
            chain,
            constraints,
            rule,
            counts: vec![0; tokens * labels],
            leaders: vec![MISSING; tokens],
            leads: vec![1; tokens],
            repairs: BTreeMap::new(),
            ballots: 0,
            offsets,
        })
    }

    /// The number of labels.
    pub fn labels(&self) -> usize {
        self.labels
    }

    /// `tokens × labels`.
    pub fn counts(&self) -> &[u32] {
        &self.counts
    }

    /// Counts a label for each token. A negative one is no vote.
    pub fn add(&mut self, ballot: &[i16]) -> Result<()> {
        let last = ballot.iter().fold(MISSING, |last, &label| label.max(last));
        ensure!(
            ballot.len() == self.leaders.len() && last < self.labels as i16,
            "the votes do not fit the tokens and labels"
        );
        for (counts, &label) in self.counts.chunks_exact_mut(self.labels).zip(ballot) {
            if let Some(count) = counts.get_mut(label as usize) {
                *count += 1;
            }
        }
        self.ballots += 1;
        // With a handicap, a vote for the leader need not widen its lead.
        let gain = i16::from(self.rule.handicap.is_none());
        let tokens = self.leads.iter_mut().zip(&self.leaders).zip(ballot);
        for ((lead, &leader), &label) in tokens {
            let step = i16::from(label == leader) * (gain + 1) - 1;
            *lead = lead.saturating_add(step * i16::from((label >= 0) & (*lead > 0)));
        }
        Ok(())
    }

    /// The allowed labelling with the highest score, and -1 for a token with no vote.
    pub fn winners(&mut self) -> Result<Vec<i16>> {
        self.update();
        let (mut winners, mut repairs) = (self.leaders.clone(), std::mem::take(&mut self.repairs));
        let mut buffer = Aligned::default();
        let result = repairs.iter_mut().try_for_each(|(&sequence, repair)| {
            if repair.due <= self.ballots {
                self.renew(sequence, repair, &mut buffer)?;
            }
            let pairs = winners[self.tokens(sequence)].iter_mut().zip(&repair.path);
            let voted = pairs.filter(|(winner, _)| **winner != MISSING);
            voted.for_each(|(winner, &label)| *winner = label as i16);
            Ok(())
        });
        self.repairs = repairs;
        result.map(|()| winners)
    }

    /// Extends a repair's term, or decodes it anew. A path that is still the best with `k` taken
    /// off each of its labels outlasts `k - 1` ballots.
    fn renew(&self, sequence: usize, repair: &mut Repair, buffer: &mut Aligned) -> Result<()> {
        if repair.stride > 1
            && self.decode(sequence, &repair.path, repair.stride, buffer)? == repair.path
        {
            repair.due = self.ballots + repair.stride;
            repair.stride += repair.stride / 2;
        } else {
            repair.path = self.decode(sequence, &[], 0, buffer)?;
            repair.due = self.ballots + 1;
            repair.stride = if repair.stride > 1 { repair.stride / 4 } else { 2 };
        }
        Ok(())
    }

    /// The best allowed labels, with `penalty` taken off the scores of those in `penalised`.
    fn decode(
        &self,
        sequence: usize,
        penalised: &[u16],
        penalty: usize,
        buffer: &mut Aligned,
    ) -> Result<Vec<u16>> {
        let (tokens, pitch) = (self.tokens(sequence), padded(self.labels));
        let state = buffer.scratch(tokens.len() * pitch);
        for (token, row) in tokens.clone().zip(state.chunks_exact_mut(pitch)) {
            let scores = &mut row[..self.labels];
            let best = self.score(token, scores);
            for (label, score) in scores.iter_mut().enumerate() {
                *score = *score - best + TIE_BREAK * self.priority(&tokens, token, label);
            }
        }
        for (row, &label) in state.chunks_exact_mut(pitch).zip(penalised) {
            row[usize::from(label)] -= penalty as f32;
        }
        let mut path = vec![0; tokens.len()];
        self.constraints.apply(self.labels, tokens, state);
        let is_feasible = best_path(&self.chain, state, &[], &mut path);
        is_feasible.then_some(path).ok_or(Error::Infeasible(sequence))
    }

    /// Which sequences keep their winners, whatever `remaining` more ballots say.
    pub fn settled(&mut self, remaining: u32) -> Vec<bool> {
        let is_safe = |lead: i16| i64::from(lead) > i64::from(remaining);
        self.leads.iter_mut().filter(|lead| !is_safe(**lead)).for_each(|lead| *lead = 0);
        self.update();
        let holds = |sequence| self.leads[self.tokens(sequence)].iter().copied().all(is_safe);
        (0..self.offsets.len() - 1).map(|at| !self.repairs.contains_key(&at) && holds(at)).collect()
    }

    fn tokens(&self, sequence: usize) -> Range<usize> {
        self.offsets[sequence]..self.offsets[sequence + 1]
    }

    /// Finds the leader again wherever its lead may be gone.
    fn update(&mut self) {
        const BLOCK: usize = 32;
        let (mut scores, mut sequence, mut changed) = (vec![0.0; self.labels], 0, Vec::new());
        let mut due = Vec::new();
        for (first, block) in (0..).step_by(BLOCK).zip(self.leads.chunks(BLOCK)) {
            if block.iter().fold(1, |least, &lead| lead.min(least)) <= 0 {
                due.extend((first..).zip(block).filter(|(_, lead)| **lead <= 0).map(|(at, _)| at));
            }
        }
        for token in due {
            while self.offsets[sequence + 1] <= token {
                sequence += 1;
            }
            let (leader, lead) = self.leader(sequence, token, &mut scores);
            self.leads[token] = lead;
            if std::mem::replace(&mut self.leaders[token], leader) != leader {
                changed.push(sequence);
            }
        }
        changed.dedup();
        for sequence in changed {
            if self.allows(self.tokens(sequence)) {
                self.repairs.remove(&sequence);
            } else {
                self.repairs.insert(sequence, Repair::default());
            }
        }
    }

    /// A token's best label, and the number of ballots that another needs to draw level.
    fn leader(&self, sequence: usize, token: usize, scores: &mut [f32]) -> (i16, i16) {
        let best = self.score(token, scores);
        if best == 0.0 {
            return (MISSING, 1);
        }
        let (mut leader, mut second, tokens) = (None, 0.0, self.tokens(sequence));
        let priority = |label| self.priority(&tokens, token, label);
        for (label, &score) in scores.iter().enumerate() {
            if score < best {
                second = if score > second { score } else { second };
            } else if let Some(rival) = leader {
                second = best;
                leader = Some(if priority(label) > priority(rival) { label } else { rival });
            } else {
                leader = Some(label);
            }
        }
        (leader.map_or(MISSING, |label| label as i16), (best - second + 0.5) as i16)
    }

    /// Writes a token's scores, and gives the highest, which is 0 with no vote.
    #[inline]
    fn score(&self, token: usize, scores: &mut [f32]) -> f32 {
        let counts = &self.counts[token * self.labels..][..self.labels];
        scores.iter_mut().zip(counts).for_each(|(score, &count)| *score = count as f32);
        if let Some((label, share)) = self.rule.handicap.filter(|&(label, _)| counts[label] > 0) {
            // The slack keeps 0.1 · 30 from rounding up to 4.
            let needed = (share * f64::from(counts.iter().sum::<u32>()) - 1e-9).ceil().max(1.0);
            scores[label] = (scores[label] + 0.5).min(needed as f32 - 0.5);
        }
        scores.iter().fold(0.0, |best, &score| if score > best { score } else { best })
    }

    /// From 0 to 1; the higher wins a tie.
    fn priority(&self, sequence: &Range<usize>, token: usize, label: usize) -> f32 {
        let Some(seed) = self.rule.seed else { return label as f32 / self.labels as f32 };
        let place = (token - sequence.start) * self.labels + label;
        random::uniform(random::bits(seed, sequence.len() as u64), place as u64)
    }

    /// Whether the leaders of a sequence are sure to respect the constraints.
    fn allows(&self, tokens: Range<usize>) -> bool {
        let (leaders, Constraints { first, pairs, last, tokens: own }) =
            (&self.leaders[tokens.clone()], &self.constraints);
        if leaders.contains(&MISSING) {
            return first.is_empty() && pairs.is_empty() && last.is_empty() && own.is_none();
        }
        let (label, has) =
            (|at: usize| leaders[at] as usize, |list: &[bool], at| list.get(at) != Some(&false));
        has(first, label(0))
            && has(last, label(leaders.len() - 1))
            && (1..leaders.len()).all(|at| has(pairs, label(at - 1) * self.labels + label(at)))
            && own.as_ref().is_none_or(|own| {
                let mut ids = own.ids[tokens].iter().enumerate();
                ids.all(|(at, &id)| own.allowed(id).any(|allowed| allowed == label(at)))
            })
    }
}
