//! Best paths and probabilities.

use polycrf::Error;
use polycrf::model::{Constraints, Edit, Model, Scorer, best_paths, marginals, span_probabilities};
use polycrf::parallel::Control;
use polycrf::store::{Sparse, Store};
use proptest::prelude::*;
use proptest::sample::select;

use crate::oracle::{Dice, FEATURES, config, fits, flat, log_sum, paths};

fn allows(constraints: &Constraints, labels: usize, first: usize, path: &[usize]) -> bool {
    let listed =
        |list: &[bool], at: Option<usize>| at.is_none_or(|at| list.get(at) != Some(&false));
    listed(&constraints.first, path.first().copied())
        && listed(&constraints.last, path.last().copied())
        && path.windows(2).all(|pair| listed(&constraints.pairs, Some(pair[0] * labels + pair[1])))
        && constraints.tokens.as_ref().is_none_or(|targets| fits(targets, first, path))
}

proptest! {
    #![proptest_config(config(200))]

    /// Weights of 40 or 300 are beyond single precision, and take the exact path.
    #[test]
    fn everything_equals_path_enumeration(
        seed: u64,
        labels in select(vec![1, 2, 3, 4, 5, 9, 13, 17, 35, 70]),
        size in select(vec![1.0f32, 8.0, 40.0, 300.0]),
        with_edges: bool,
        constrained in 0..3,
    ) {
        let mut dice = Dice::new(seed);
        let store = dice.store(labels, if labels < 20 { 25 } else { 3 });
        let weights = dice.weights(labels, size, with_edges);
        // Staying at label 0 is always allowed, so that some labelling is.
        let mut list = |length: usize| (0..length).map(|at| at == 0 || dice.below(3) > 0).collect::<Vec<_>>();
        let joins = list(labels * labels);
        let constraints = match constrained {
            0 => Constraints::default(),
            1 => Constraints { first: list(labels), pairs: list(labels * labels), last: list(labels), tokens: None },
            _ => Constraints { tokens: Some(dice.targets(labels, store.tokens().rows(), true)), ..Constraints::default() },
        };
        let (model, control) = (Model::from(weights.clone()), Control::default());
        let scorer = Scorer::new(&model, &store, &constraints).unwrap();
        let best = best_paths(&scorer, &control).unwrap();
        let (probabilities, log_partitions) = marginals(&scorer, &control).unwrap();
        let tolerance = 4e-6 * f64::from(size) + 2e-6;

        for (sequence, log_partition) in log_partitions.into_iter().enumerate() {
            let tokens = store.sequence(sequence);
            let mut paths = paths(&weights, &store, sequence);
            paths.retain(|(path, _)| allows(&constraints, labels, tokens.start, path));
            let expected = log_sum(paths.iter().map(|path| path.1));
            prop_assert!((log_partition - expected).abs() < tolerance, "{log_partition} for {expected}");
            let share = |holds: &dyn Fn(&[usize]) -> bool| -> f64 {
                paths.iter().filter(|(path, _)| holds(path)).map(|path| (path.1 - expected).exp()).sum()
            };

            let ours: Vec<usize> = best[tokens.clone()].iter().map(|&label| label.into()).collect();
            let score = paths.iter().find(|(path, _)| *path == ours).expect("an allowed path").1;
            prop_assert!(paths.iter().all(|other| other.1 < score + tolerance));

            for (position, token) in tokens.clone().enumerate() {
                for label in 0..labels {
                    let expected = share(&|path| path[position] == label);
                    prop_assert!((f64::from(probabilities[token * labels + label]) - expected).abs() < tolerance);
                }
                let end = position + 1 + dice.below(tokens.len() - position);
                let span = token..tokens.start + end;
                let found = span_probabilities(&scorer, &best, &[span], &joins, &control).unwrap()[0];
                let is_joined = |path: &[usize], at: usize| (1..path.len()).contains(&at) && joins[path[at - 1] * labels + path[at]];
                let expected = share(&|path| path[position..end] == ours[position..end] && !is_joined(path, position) && !is_joined(path, end));
                prop_assert!((f64::from(found) - expected).abs() < 3.0 * tolerance, "{found} for {expected}");
            }
        }
    }

    #[test]
    fn an_edited_model_decodes_as_its_explicit_weights(
        seed: u64,
        value in select(vec![0.0, f32::NEG_INFINITY]),
        whole_features: bool,
        with_edges: bool,
    ) {
        let mut dice = Dice::new(seed);
        let (store, base) = (dice.store(3, 10), Model::from(dice.weights(3, 2.0, with_edges)));
        let member = base.edited(Edit { share: 0.4, factor: 0.0, value, whole_features, seed }).unwrap();
        let explicit = Model::from((*member.weights().unwrap()).clone());
        let (free, control) = (Constraints::default(), Control::default());
        let [lazy, explicit] = [&member, &explicit].map(|model| {
            let scorer = Scorer::new(model, &store, &free).unwrap();
            (best_paths(&scorer, &control).unwrap(), marginals(&scorer, &control).unwrap().0)
        });
        prop_assert!(lazy.1.iter().all(|probability| (0.0..=1.0).contains(probability)));
        prop_assert_eq!(lazy, explicit);
    }

    #[test]
    fn rebundling_keeps_every_token_s_features(seed: u64) {
        let store = Dice::new(seed).store(2, 40);
        let rebundled = store.rebundled(&Control::default()).unwrap();
        for token in 0..store.tokens().rows() {
            let [before, after] = [&store, &rebundled].map(|store| {
                let mut features: Vec<_> = store.features_of(token).map(|(at, value)| (at, value.to_bits())).collect();
                features.sort_unstable();
                features
            });
            prop_assert_eq!(before, after);
        }
    }
}

#[test]
fn a_knockout_takes_its_share_of_the_weights() {
    let base = Model::from(Dice::new(0).weights(60, 1.0, true));
    let edit = Edit { share: 0.05, factor: 0.0, value: 0.0, whole_features: false, seed: 1 };
    let edited = flat(&base.edited(edit).unwrap().weights().unwrap());
    let share = edited.iter().filter(|&&weight| weight == 0.0).count() as f64 / edited.len() as f64;
    assert!((share - 0.05).abs() < 0.005, "{share}");
}

#[test]
fn constraints_that_allow_nothing_are_an_error() {
    let mut dice = Dice::new(0);
    let (store, model) = (dice.store(2, 1), Model::from(dice.weights(2, 1.0, false)));
    let constraints = Constraints { pairs: vec![false; 4], ..Constraints::default() };
    let (scorer, control) =
        (Scorer::new(&model, &store, &constraints).unwrap(), Control::default());
    assert!(matches!(best_paths(&scorer, &control), Err(Error::Infeasible(0))));
    assert!(matches!(marginals(&scorer, &control), Err(Error::Infeasible(0))));
}

/// Without transition weights the tokens are independent, so a softmax is the answer at any length.
#[test]
fn a_very_long_sequence_loses_no_precision() {
    let (length, mut dice) = (100_000, Dice::new(0));
    let (mut tokens, mut bundles) = (Sparse::default(), Sparse::default());
    (0..FEATURES as u32).for_each(|feature| bundles.push_row([(feature, 1.0)]));
    (0..length).for_each(|token| tokens.push_row([((token % FEATURES) as u32, 1.0)]));
    let store = Store::new(vec![0, length], tokens, bundles, FEATURES).unwrap();
    let state: Vec<f32> =
        dice.floats(FEATURES * 3, 0.01).iter().map(|weight| weight + 20.0).collect();
    let model = Model::from(
        polycrf::model::Weights::new(3, state.clone(), vec![0.0; 9], vec![], vec![]).unwrap(),
    );
    let (free, control) = (Constraints::default(), Control::default());
    let scorer = Scorer::new(&model, &store, &free).unwrap();
    let (best, (probabilities, log_partitions)) =
        (best_paths(&scorer, &control).unwrap(), marginals(&scorer, &control).unwrap());
    let mut log_partition = 0.0;
    for (token, scores) in state.chunks(3).cycle().take(length).enumerate() {
        let total = log_sum(scores.iter().map(|&score| score.into()));
        log_partition += total;
        assert!(scores.iter().all(|&score| score <= scores[usize::from(best[token])]));
        assert!(
            (f64::from(probabilities[3 * token]) - (f64::from(scores[0]) - total).exp()).abs()
                < 1e-5
        );
    }
    assert!((log_partitions[0] / log_partition - 1.0).abs() < 1e-7);
}
