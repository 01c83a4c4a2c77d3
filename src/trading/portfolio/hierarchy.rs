//! Hierarchical risk parity (López de Prado, 2016): order the assets by single linkage on their
//! correlations, then halve the list again and again, giving more to the half with less variance.

use petgraph::unionfind::UnionFind;

use super::risk::Risk;

/// The assets whose correlations with the earlier ones are in memory at once.
const BLOCK: usize = 128;

/// They sum to 1.
pub fn hierarchical_risk_parity(risk: &Risk) -> Vec<f64> {
    let order = leaves(&links(risk));
    let mut weights = vec![0.0; order.len()];
    let mut pending = vec![(&order[..], 1.0)];
    while let Some((assets, share)) = pending.pop() {
        if let [only] = assets {
            weights[*only] = share;
            continue;
        }
        let (left, right) = assets.split_at(assets.len() / 2);
        let [of_left, of_right] = [left, right].map(|half| cluster_variance(&risk.of(half)));
        let total = of_left + of_right;
        pending.push((left, share * of_right / total));
        pending.push((right, share * of_left / total));
    }
    weights
}

/// With each asset weighted by the inverse of its variance.
fn cluster_variance(risk: &Risk) -> f64 {
    let inverses = Vec::from_iter(risk.variances.iter().map(|variance| variance.recip()));
    (risk.volatility(&inverses) / inverses.iter().sum::<f64>()).powi(2)
}

/// Single linkage by Sibson's method, which needs no square matrix. For each asset: the distance at
/// which its cluster first takes in a later asset, and the last asset of that cluster.
fn links(risk: &Risk) -> Vec<(f64, usize)> {
    let deviations = Vec::from_iter(risk.variances.iter().map(|variance| variance.sqrt()));
    let mut links: Vec<(f64, usize)> = Vec::new();
    for start in (0..deviations.len()).step_by(BLOCK) {
        let end = deviations.len().min(start + BLOCK);
        let mut block =
            risk.loadings.subcols(0, end).transpose() * risk.loadings.subcols(start, end - start);
        for new in start..end {
            // Only the order of distances matters, so the negated correlation serves as one.
            let distances = &mut block.col_as_slice_mut(new - start)[..new];
            for (distance, deviation) in distances.iter_mut().zip(&deviations) {
                *distance /= -deviation * deviations[new];
            }
            insert(&mut links, distances);
        }
    }
    links
}

fn insert(links: &mut Vec<(f64, usize)>, distances: &mut [f64]) {
    let new = links.len();
    for asset in 0..new {
        let (height, next) = links[asset];
        if next != asset {
            distances[next] = distances[next].min(height.max(distances[asset]));
        }
        if height >= distances[asset] {
            links[asset] = (distances[asset], new);
        }
    }
    links.push((f64::INFINITY, new));
    for asset in 0..new {
        if links[asset].0 >= links[links[asset].1].0 {
            links[asset].1 = new;
        }
    }
}

/// The assets as the dendrogram lists them. As in SciPy, the older of two clusters comes first.
fn leaves(links: &[(f64, usize)]) -> Vec<usize> {
    let count = links.len();
    let mut rising = Vec::from_iter(0..count - 1);
    rising.sort_by(|&a, &b| links[a].0.total_cmp(&links[b].0));
    let (mut sets, mut clusters) = (UnionFind::<usize>::new(count), Vec::from_iter(0..count));
    let mut children = Vec::new();
    for asset in rising {
        let [a, b] = [asset, links[asset].1].map(|member| clusters[sets.find_mut(member)]);
        sets.union(asset, links[asset].1);
        clusters[sets.find_mut(asset)] = count + children.len();
        children.push([a.max(b), a.min(b)]);
    }
    let (mut order, mut pending) = (Vec::new(), vec![2 * count - 2]);
    while let Some(cluster) = pending.pop() {
        match cluster.checked_sub(count) {
            Some(merge) => pending.extend(children[merge]),
            None => order.push(cluster),
        }
    }
    order
}
