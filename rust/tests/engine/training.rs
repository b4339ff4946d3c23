//! The objective, its gradient, and where the optimisers end.

use std::sync::Arc;

use polycrf::model::Weights;
use polycrf::parallel::{Control, with_threads};
use polycrf::store::{Sparse, Store};
use polycrf::train::{Algorithm, Fit, Job, Objective, Problem, Settings, Targets, fit};
use proptest::prelude::*;
use proptest::sample::select;

use crate::oracle::{Dice, config, flat, loss, unflat};

fn train(job: &Job) -> Fit {
    fit(job, &Control::default(), |_, _| Ok(true)).unwrap()
}

/// The loss and the penalties, which pull towards the start of an anchored job.
fn objective(job: &Job, weights: &Weights) -> f64 {
    let anchor = job.start.as_deref().filter(|_| job.anchored).map(flat).unwrap_or_default();
    let sizes = flat(weights)
        .into_iter()
        .enumerate()
        .map(|(at, weight)| (weight - anchor.get(at).unwrap_or(&0.0)).abs());
    let penalties =
        sizes.map(f64::from).map(|size| job.settings.c1 * size + job.settings.c2 * size * size);
    loss(job, weights) + penalties.sum::<f64>()
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn the_loss_equals_path_enumeration_and_its_gradient_finite_differences(
        seed: u64,
        labels in select(vec![2, 3, 5, 9, 14]),
        size in select(vec![1.0f32, 60.0]),
        [partial, with_edges, with_costs, observed_only]: [bool; 4],
    ) {
        let mut dice = Dice::new(seed);
        let mut job = dice.job(labels, 24, partial, with_edges);
        job.costs = with_costs.then(|| dice.floats(labels * labels, 1.0));
        job.settings.all_possible_states = !observed_only;
        job.settings.all_possible_transitions = !observed_only;
        let control = Control::default();
        let problem = Problem::new(&job, &control).unwrap();
        let mut x = dice.floats(problem.parameters(), size);
        let mut gradient = vec![0.0; x.len()];
        let ours = Objective::new(&problem, &control).unwrap().evaluate(&x, &mut gradient, &control).unwrap();
        let oracle = |x: &[f32]| loss(&job, &problem.weights(x).unwrap());
        prop_assert!((ours - oracle(&x)).abs() < 1e-4 * f64::from(size), "{ours} for {}", oracle(&x));

        let steepest = (0..x.len()).max_by(|&a, &b| gradient[a].abs().total_cmp(&gradient[b].abs())).unwrap();
        for at in [steepest, dice.below(x.len()), dice.below(x.len()), x.len().saturating_sub(20), 0] {
            let [high, low] = [x[at] + 0.01, x[at] - 0.01];
            let kept = std::mem::replace(&mut x[at], high);
            let above = oracle(&x);
            x[at] = low;
            let slope = (above - oracle(&x)) / f64::from(high - low);
            x[at] = kept;
            let error = (f64::from(gradient[at]) - slope).abs();
            prop_assert!(error < 4e-3 * (1.0 + slope.abs()), "{} for {slope}", gradient[at]);
        }
    }

    /// Merged columns, scaled values and anchors must all lead to the optimum of the plain problem.
    #[test]
    fn no_single_weight_can_improve_a_trained_model(
        seed: u64,
        c1 in select(vec![0.0, 0.3]),
        [with_edges, with_start, anchored]: [bool; 3],
    ) {
        let mut dice = Dice::new(seed);
        let mut job = dice.job(2, 8, false, with_edges);
        job.settings = Settings { c1, c2: 0.5, delta: 0.0, ..Settings::default() };
        job.start = with_start.then(|| Arc::new(dice.weights(2, 1.0, with_edges)));
        job.anchored = anchored;
        let fit = train(&job);
        let reached = objective(&job, &fit.weights);
        prop_assert!((fit.last.objective - reached).abs() < 1e-4, "{} for {reached}", fit.last.objective);
        for at in 0..flat(&fit.weights).len() {
            for step in [-0.02, 0.02] {
                let mut moved = flat(&fit.weights);
                moved[at] += step;
                prop_assert!(objective(&job, &unflat(&fit.weights, &moved)) > reached);
            }
        }
    }
}

#[test]
fn adagrad_ends_near_the_optimum() {
    for (c1, with_edges) in [(0.0, false), (0.5, true)] {
        let mut job = Dice::new(1).job(3, 400, false, with_edges);
        job.settings.c1 = c1;
        let best = train(&job).last.objective;
        job.settings.algorithm = Algorithm::Adagrad;
        let fit = train(&job);
        assert!((fit.last.objective / objective(&job, &fit.weights) - 1.0).abs() < 1e-5);
        assert!(fit.last.objective < 1.01 * best, "{} for {best}", fit.last.objective);
    }
}

#[test]
fn absent_weights_stay_zero() {
    for algorithm in [Algorithm::Lbfgs, Algorithm::Adagrad] {
        let mut job = Dice::new(2).job(3, 60, false, true);
        job.settings = Settings { algorithm, random_start: 0.1, ..Settings::default() };
        job.features = Some((0..7).map(|feature| feature != 5).collect());
        job.state_labels = Some(vec![true, false, true]);
        job.label_pairs = Some((0..9).map(|pair| pair != 4).collect());
        let weights = train(&job).weights;
        assert_eq!(weights.state()[15..18], [0.0; 3]);
        assert!(weights.state()[18] != 0.0 && weights.state().chunks(3).all(|row| row[1] == 0.0));
        for pairs in [weights.transitions(), &weights.edges()[18..]] {
            assert!(pairs.iter().enumerate().all(|(pair, &weight)| (weight == 0.0) == (pair == 4)));
        }
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let mut dice = Dice::new(3);
    let (features, count) = (6000, 12_000);
    let (mut tokens, mut bundles) = (Sparse::default(), Sparse::default());
    for _ in 0..features {
        bundles.push_row([(); 4].map(|()| (dice.below(features) as u32, 1.0)));
    }
    for _ in 0..count {
        tokens.push_row([(); 3].map(|()| (dice.below(features) as u32, 1.0)));
    }
    let store = Store::new((0..=count).step_by(12).collect(), tokens, bundles, features).unwrap();
    let targets = Targets::known(5, (0..count).map(|_| dice.below(5) as u32).collect());
    let settings = Settings { c1: 0.1, max_iterations: Some(8), ..Settings::default() };
    let job = Job::new(Arc::new(store), Arc::new(targets), settings);
    let alone = train(&job);
    for threads in [1, 2, 5] {
        let fit = with_threads(Some(threads), || train(&job)).unwrap();
        assert!(fit.weights == alone.weights && fit.last.objective == alone.last.objective);
    }
}
