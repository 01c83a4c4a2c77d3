//! The hashes that say when two nodes, steps or configurations are the same. Each has a type of its
//! own, so that one cannot stand in for another.

use std::fmt;

use serde::Serialize;

use crate::store::Hash;

macro_rules! keys {
    ($($(#[$meaning:meta])* $name:ident;)*) => {$(
        $(#[$meaning])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub struct $name(Hash);

        impl $name {
            pub fn of(parts: &impl Serialize) -> Self {
                Self(Hash::of(parts))
            }
        }

        impl From<$name> for Hash {
            fn from(key: $name) -> Hash {
                key.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

keys! {
    /// A node's kind, and the parameters that shape its output. It leaves out the names of its
    /// inputs and the choice of data, which a task's key covers by their content.
    NodeKey;
    /// Which data a node reads, as it was written: its paths and symbols.
    DataKey;
    /// A node with everything that it reads. Steps with equal keys compute the same, whatever they
    /// are called.
    StepKey;
    /// A step, but for the prices that it runs on. It stays as bars and symbols are added, so it
    /// identifies a configuration in trial counts and prediction logs.
    DesignKey;
}
