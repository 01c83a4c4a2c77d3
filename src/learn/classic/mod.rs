//! Naive Bayes, linear models, support vectors and neighbours, and the metrics of predictions.
