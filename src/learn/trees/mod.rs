//! One histogram tree learner, for boosting and for forests.
