use quantdag::{Engine, Options, Pipeline, Selection, Table};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let overrides = ["prices.symbols=IBM", "model.trees=20"];
    let pipeline = Pipeline::load("pipelines/quickstart.yaml", &overrides)?;
    let cache = std::env::temp_dir().join("quantdag-example");
    let engine = Engine::new(Options {
        cache,
        ..Options::default()
    })?;

    let outcome = engine.run(&pipeline)?;
    assert!(outcome.failures.is_empty());
    let scores = &outcome.configurations[0].nodes["trade"].scores.overall;
    println!(
        "Sharpe {:.2}, buy and hold {:.2}",
        scores["sharpe"], scores["benchmark_sharpe"]
    );

    let shown = engine.show(&pipeline.configurations[0], "model", &Selection::default())?;
    if let Table::Rows(panel) = shown.table {
        for frame in &panel.frames {
            let last = frame.len() - 1;
            let score = frame.values("score")?[last];
            println!(
                "{} on {}: {score:.3}",
                frame.symbol,
                frame.index.format(last)
            );
        }
    }
    Ok(())
}
