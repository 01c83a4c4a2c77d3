//! Run records and the prediction log. They are the user's data, and carry a format version.
