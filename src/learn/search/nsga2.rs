//! NSGA-II (Deb et al., 2002): a genetic search that keeps the best fronts, spread evenly.

use rand::RngExt;

use super::front::{crowding, dominates, front_among};
use super::space::{Asked, draw_point};
use super::{Dimension, Search};
use crate::numeric::{Rng, rng};

#[derive(Clone, Copy, Debug)]
pub struct Evolution {
    pub population: usize,
    /// Counting the first, which is drawn at random.
    pub generations: usize,
    /// The chance that a child takes the values between two cuts from its second parent.
    pub crossover: f64,
    /// The chance that each value of a child changes.
    pub mutation: f64,
    /// Each generation in a row that fails to advance the front raises that chance by half.
    pub hypermutation: bool,
    /// The search ends after this many such generations.
    pub patience: usize,
}

impl Default for Evolution {
    fn default() -> Self {
        Self {
            population: 32,
            generations: 20,
            crossover: 0.5,
            mutation: 0.2,
            hypermutation: true,
            patience: 10,
        }
    }
}

/// Asks one generation at a time.
pub struct Nsga2 {
    space: Vec<Dimension>,
    settings: Evolution,
    rng: Rng,
    asked: Asked,
    /// Every trial so far. The fields below hold positions in these two.
    points: Vec<Vec<f64>>,
    objectives: Vec<Vec<f64>>,
    /// Fittest first.
    parents: Vec<usize>,
    front: Vec<usize>,
    generation: usize,
    stalled: usize,
}

impl Nsga2 {
    pub fn new(space: &[Dimension], settings: Evolution, seed: u64) -> Self {
        Self {
            space: space.to_vec(),
            settings,
            rng: rng(seed, 0),
            asked: Asked::default(),
            points: Vec::new(),
            objectives: Vec::new(),
            parents: Vec::new(),
            front: Vec::new(),
            generation: 0,
            stalled: 0,
        }
    }

    /// The chance that each value of the next generation's children changes.
    pub fn mutation_rate(&self) -> f64 {
        let raises = if self.settings.hypermutation {
            self.stalled
        } else {
            0
        };
        (0..raises).fold(self.settings.mutation, |rate, _| (rate * 1.5).min(1.0))
    }

    fn breed(&mut self) -> Vec<Vec<f64>> {
        let mutation = self.mutation_rate();
        let Self {
            space,
            settings,
            rng,
            asked,
            points,
            parents,
            ..
        } = self;
        // A tournament of two: the parents are in order of fitness.
        let pick = |rng: &mut Rng| {
            let [a, b] = [(); 2].map(|()| rng.random_range(0..parents.len()));
            &points[parents[a.min(b)]]
        };
        asked.fresh(settings.population, || {
            let mut child = pick(rng).clone();
            if rng.random::<f64>() < settings.crossover {
                let [a, b] = [(); 2].map(|()| rng.random_range(0..=space.len()));
                let between = a.min(b)..a.max(b);
                child[between.clone()].copy_from_slice(&pick(rng)[between]);
            }
            for (value, dimension) in child.iter_mut().zip(&*space) {
                if rng.random::<f64>() < mutation {
                    *value = dimension.mutate(*value, rng);
                }
            }
            child
        })
    }

    /// The fittest of `candidates`: front by front, and within a front the least crowded first.
    fn survivors(&self, mut candidates: Vec<usize>) -> Vec<usize> {
        let mut fittest = Vec::new();
        candidates.sort_unstable();
        while fittest.len() < self.settings.population && !candidates.is_empty() {
            let front = front_among(&self.objectives, candidates.iter().copied());
            candidates.retain(|trial| front.binary_search(trial).is_err());
            let mut by_room: Vec<_> = crowding(&self.objectives, &front)
                .into_iter()
                .zip(front)
                .collect();
            by_room.sort_by(|a, b| b.0.total_cmp(&a.0));
            fittest.extend(by_room.into_iter().map(|(_, trial)| trial));
        }
        fittest.truncate(self.settings.population);
        fittest
    }

    /// Whether a trial is neither beaten nor merely matched by the front so far.
    fn advances(&self, trial: &[f64]) -> bool {
        self.front
            .iter()
            .map(|&member| &self.objectives[member])
            .all(|member| {
                let same = member
                    .iter()
                    .zip(trial)
                    .all(|(a, b)| a == b || a.is_nan() && b.is_nan());
                !same && !dominates(member, trial)
            })
    }
}

impl Search for Nsga2 {
    fn ask(&mut self) -> Vec<Vec<f64>> {
        if self.generation >= self.settings.generations
            || self.stalled >= self.settings.patience.max(1)
        {
            return Vec::new();
        }
        let points = if self.parents.is_empty() {
            self.asked.fresh(self.settings.population, || {
                draw_point(&self.space, &mut self.rng)
            })
        } else {
            self.breed()
        };
        self.generation += 1;
        self.points.extend_from_slice(&points);
        points
    }

    fn tell(&mut self, objectives: &[Vec<f64>]) {
        let children = self.objectives.len()..self.points.len();
        assert_eq!(
            objectives.len(),
            children.len(),
            "one result for each point asked"
        );
        let advanced = objectives.iter().any(|trial| self.advances(trial));
        self.stalled = if advanced { 0 } else { self.stalled + 1 };
        self.objectives.extend_from_slice(objectives);
        self.front = front_among(
            &self.objectives,
            self.front.iter().copied().chain(children.clone()),
        );
        self.parents = self.survivors(self.parents.iter().copied().chain(children).collect());
    }
}
