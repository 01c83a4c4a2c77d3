//! The searches against problems with known answers.

use super::*;

const UNIT: Dimension = Dimension::Range {
    min: 0.0,
    max: 1.0,
    log: false,
    integer: false,
};
const MIXED: [Dimension; 3] = [
    Dimension::Choice(3),
    Dimension::Range {
        min: 1e-4,
        max: 1.0,
        log: true,
        integer: false,
    },
    Dimension::Range {
        min: -2.0,
        max: 5.0,
        log: false,
        integer: true,
    },
];

type Table = Vec<Vec<f64>>;

fn run(mut search: impl Search, score: impl Fn(&[f64]) -> Vec<f64>) -> (Table, Table) {
    let (mut points, mut objectives) = (Vec::new(), Vec::new());
    loop {
        let asked = search.ask();
        if asked.is_empty() {
            return (points, objectives);
        }
        let told: Table = asked.iter().map(|point| score(point)).collect();
        search.tell(&told);
        points.extend(asked);
        objectives.extend(told);
    }
}

/// The mean distance from the true front, `1 - x^power`, to the nearest trial.
fn distance_from_front(objectives: &Table, power: f64) -> f64 {
    let nearest = |x: f64| {
        let distances = objectives
            .iter()
            .map(|f| (f[0] - x).hypot(f[1] - 1.0 + x.powf(power)));
        distances.fold(f64::INFINITY, f64::min)
    };
    (0..=50)
        .map(|step| nearest(f64::from(step) / 50.0))
        .sum::<f64>()
        / 51.0
}

/// ZDT1 and ZDT2 of Zitzler, Deb and Thiele (2000), with their 30 variables.
#[test]
fn nsga2_reaches_the_zdt_fronts_and_beats_random_search() {
    for (power, seed) in [(0.5, 0), (0.5, 1), (2.0, 0), (2.0, 1)] {
        let zdt = |x: &[f64]| {
            let g = 1.0 + 9.0 * x[1..].iter().sum::<f64>() / 29.0;
            vec![x[0], g * (1.0 - (x[0] / g).powf(power))]
        };
        let settings = Evolution {
            generations: 250,
            mutation: 1.0 / 30.0,
            ..Evolution::default()
        };
        let (points, evolved) = run(Nsga2::new(&[UNIT; 30], settings, seed), zdt);
        let (_, drawn) = run(Random::new(&[UNIT; 30], points.len(), seed), zdt);
        let [evolved, drawn] = [evolved, drawn].map(|found| distance_from_front(&found, power));
        assert!(
            evolved < 0.01 && drawn > 1.0,
            "{power} {seed}: {evolved} {drawn}"
        );
    }
}

#[test]
fn a_longer_search_begins_as_the_shorter_one() {
    let score = |x: &[f64]| vec![(x[1] - 0.1).abs() + x[0], x[2] * x[2] - x[1]];
    let evolve = |generations, seed| {
        run(
            Nsga2::new(
                &MIXED,
                Evolution {
                    generations,
                    ..Evolution::default()
                },
                seed,
            ),
            score,
        )
        .0
    };
    assert_eq!(evolve(3, 7), evolve(6, 7)[..96]);
    assert_ne!(evolve(1, 7), evolve(1, 8));
    assert_eq!(
        Random::new(&MIXED, 5, 7).ask(),
        Random::new(&MIXED, 50, 7).ask()[..5]
    );
    for point in evolve(20, 0) {
        assert!([0.0, 1.0, 2.0].contains(&point[0]) && (1e-4..=1.0).contains(&point[1]));
        assert!((-2.0..=5.0).contains(&point[2]) && point[2].fract() == 0.0);
    }
}

#[test]
fn draws_are_even_on_each_scale() {
    let points = Random::new(&MIXED, 4000, 0).ask();
    let share = |holds: fn(&[f64]) -> bool| points.iter().filter(|x| holds(x)).count() as f64 / 4e3;
    assert!((share(|x| x[0] == 2.0) - 1.0 / 3.0).abs() < 0.03);
    assert!((share(|x| x[1] < 1e-2) - 0.5).abs() < 0.03);
    assert!((share(|x| x[2] == 5.0) - 0.125).abs() < 0.02);
}

#[test]
fn a_small_space_is_covered_once() {
    let space = [MIXED[0], MIXED[2]];
    let grid = Grid::new(&space).unwrap().ask();
    assert_eq!(
        (grid.len(), &grid[1], &grid[23]),
        (24, &vec![0.0, -1.0], &vec![2.0, 5.0])
    );
    let small = Evolution {
        population: 8,
        mutation: 0.5,
        ..Evolution::default()
    };
    let evolved = run(Nsga2::new(&space, small, 0), <[f64]>::to_vec).0;
    for mut points in [Random::new(&space, 1000, 0).ask(), evolved] {
        points.sort_by(|a, b| a.partial_cmp(b).unwrap());
        assert_eq!(points, grid);
    }
    assert!(Grid::new(&MIXED).is_err() && Grid::new(&[Dimension::Choice(1000); 9]).is_err());
}

#[test]
fn a_stalled_front_raises_mutation_and_then_ends_the_search() {
    for (hypermutation, rates) in [(true, [0.25, 0.375, 0.5625]), (false, [0.25; 3])] {
        let settings = Evolution {
            hypermutation,
            mutation: 0.25,
            patience: 3,
            ..Evolution::default()
        };
        let mut search = Nsga2::new(&MIXED, settings, 0);
        for rate in rates {
            let count = search.ask().len();
            search.tell(&vec![vec![f64::NAN, 1.0]; count]);
            assert_eq!(search.mutation_rate(), rate);
        }
        assert_eq!(run(search, |_| vec![f64::NAN, 1.0]).0.len(), 32);
    }
}

#[test]
fn the_front_and_its_compromise_match_a_case_by_hand() {
    let trials = [
        [0.0, 900.0],
        [0.5, 600.0],
        [f64::NAN, 0.0],
        [0.4, 400.0],
        [1.0, 100.0],
        [0.4, 400.0],
    ];
    let trials = trials.map(Vec::from);
    assert_eq!(pareto_front(&trials), [0, 3, 4, 5]);
    assert_eq!(nearest_ideal(&trials), Some(3));
    assert_eq!(nearest_ideal(&[vec![f64::NAN], vec![f64::NAN]]), Some(0));
    assert_eq!(nearest_ideal(&[]), None);
}
