//! The engine on made-up text: 20,000 tokens with Zipf's law, three bundles and 17 features each.

use std::sync::Arc;
use std::time::Duration;

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput};
use polycrf::ensemble::{bag, predict_each, train_each};
use polycrf::model::{Constraints, Edit, Model, Scorer, best_paths};
use polycrf::parallel::{Control, with_threads};
use polycrf::random::{below, uniform};
use polycrf::store::{Sparse, Store};
use polycrf::train::{Job, Lbfgs, Objective, Problem, Settings, Targets, fit};

const TOKENS: usize = 20_000;
const WORDS: usize = 5000;

fn zipf(seed: u64, index: usize, bound: usize) -> usize {
    ((bound as f32).powf(uniform(seed, index as u64)) as usize - 1).min(bound - 1)
}

fn job(labels: usize) -> Job {
    let (mut tokens, mut bundles) = (Sparse::default(), Sparse::default());
    for bundle in 0..3 * WORDS {
        let shared =
            (0..if bundle < WORDS { 12 } else { 1 }).map(|at| 3 * WORDS + zipf(at, bundle, WORDS));
        bundles.push_row(shared.chain([bundle]).map(|feature| (feature as u32, 1.0)));
    }
    let word = |token: usize| zipf(100, token, WORDS);
    for token in 0..TOKENS {
        tokens.push_row(
            [word(token + 1), WORDS + word(token), 2 * WORDS + word(token + 2)]
                .map(|at| (at as u32, 1.0)),
        );
    }
    let starts = (0..=TOKENS)
        .filter(|&token| token.is_multiple_of(TOKENS) || below(101, token as u64, 20) == 0);
    let store = Store::new(starts.collect(), tokens, bundles, 4 * WORDS).expect("a sound store");
    let ids =
        (0..TOKENS).map(|token| zipf(102, word(token + 1) + word(token) % 2, labels + 1) as u32);
    let settings = Settings { max_iterations: Some(10), ..Settings::default() };
    Job::new(Arc::new(store), Arc::new(Targets::known(labels, ids.collect())), settings)
}

fn measure(criterion: &mut Criterion, labels: usize) -> polycrf::Result<()> {
    let (job, control, free) = (job(labels), Control::default(), Constraints::default());
    let mut group = criterion.benchmark_group("engine");
    group.throughput(Throughput::Elements(TOKENS as u64));
    let named = |name: &str| BenchmarkId::new(name, labels);

    let problem = Problem::new(&job, &control)?;
    let mut objective = Objective::new(&problem, &control)?;
    let mut loss = |x: &[f32], gradient: &mut [f32]| objective.evaluate(x, gradient, &control);
    let (x, mut gradient) = (problem.start(), problem.start());
    group.bench_function(named("objective"), |bencher| bencher.iter(|| loss(&x, &mut gradient)));

    // The step, with its evaluation of the loss, that follows six others and so has a full memory.
    let loss = std::cell::RefCell::new(loss);
    group.bench_function(named("L-BFGS step"), |bencher| {
        let warmed = || {
            let loss = &mut *loss.borrow_mut();
            let mut lbfgs =
                Lbfgs::new(problem.start(), problem.penalty(), 6, loss).expect("a start");
            (0..6).for_each(|_| assert!(lbfgs.step(loss).expect("a step")));
            lbfgs
        };
        bencher.iter_batched_ref(
            warmed,
            |lbfgs| lbfgs.step(&mut *loss.borrow_mut()),
            BatchSize::PerIteration,
        );
    });

    let model = Model::from(fit(&job, &control, |_, _| Ok(true))?.weights);
    group.bench_function(named("Viterbi"), |bencher| {
        bencher.iter(|| best_paths(&Scorer::new(&model, &job.store, &free)?, &control));
    });
    group.bench_function(named("4 bags of 10 iterations"), |bencher| {
        let sequences = job.store.sequences();
        bencher.iter(|| {
            train_each(4, &control, |member| {
                let sequence_weights = Some(bag(sequences, sequences, true, member as u64)?);
                fit(&Job { sequence_weights, ..job.clone() }, &control, |_, _| Ok(true)).map(drop)
            })
        });
    });
    group.bench_function(named("10 knockouts, made and decoded"), |bencher| {
        bencher.iter(|| {
            let edit =
                |seed| Edit { share: 0.05, factor: 0.0, value: 0.0, whole_features: false, seed };
            let members: Vec<Model> =
                (0..10).map(|seed| model.edited(edit(seed))).collect::<Result<_, _>>()?;
            predict_each(&members, &job.store, &free, &control)
        });
    });
    Ok(())
}

fn main() -> polycrf::Result<()> {
    with_threads(None, || {
        let criterion =
            Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(100));
        let mut criterion =
            criterion.measurement_time(Duration::from_millis(500)).configure_from_args();
        [2, 3, 9, 45, 118].into_iter().try_for_each(|labels| measure(&mut criterion, labels))
    })?
}
