//! The names and conventions of the metrics of predictions.

/// Each metric's name, whether higher is better, and its convention. With several horizons a name
/// takes the target's suffix, as in `accuracy_5`.
#[rustfmt::skip]
pub const METRICS: &[(&str, bool, &str)] = &[
    ("accuracy", true, "The share of rows whose class is predicted."),
    ("baseline_accuracy", true, "The accuracy of always predicting the most common training class."),
    ("accuracy_lead", true, "The accuracy less the baseline's."),
    ("balanced_accuracy", true, "The mean recall of the classes that occur."),
    ("precision", true, "The share of a class's predictions that are right: of the long class if there are two, else the mean over classes."),
    ("recall", true, "The share of a class's rows that are found: of the long class if there are two, else the mean over classes."),
    ("f1", true, "The harmonic mean of a class's precision and recall: of the long class if there are two, else the mean over classes."),
    ("auc", true, "The area under the ROC curve; with more than two classes, the mean of each against the rest."),
    ("log_loss", false, "The mean negative natural logarithm of the probability given to the true class."),
    ("rmse", false, "The root of the mean squared error."),
    ("baseline_rmse", false, "The rmse of always predicting the training mean."),
    ("rmse_lead", true, "The baseline's rmse less the model's."),
    ("r2", true, "One less the squared error as a share of the test labels' variance."),
    ("ic", true, "Pearson's correlation of the score with the forward return; when pooled, the mean of each date's."),
    ("rank_ic", true, "Spearman's correlation of the score with the forward return; when pooled, the mean of each date's. Pooled returns that end at barriers are not ranked, and each IC divides them by one spread for all dates."),
    ("tradable_ic", true, "The ic with the return from the next fill: the open, or else the close, of the next bar that traded."),
    ("icir", true, "When pooled, the mean of each date's ic over its sample deviation; not annualised."),
    ("scored_rows", true, "The test rows that have both a prediction and a label."),
];

/// What the overall metrics that end in `_low` and `_high` are.
pub const INTERVALS: &str = "The bounds of a 95% interval that allows for overlapping labels, symbols that move together and slow scores, but not for the number of configurations tried.";
