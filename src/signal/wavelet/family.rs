//! The wavelets by name, and their filters.

use osclet::{DaubechiesFamily as Db, SymletFamily as Sym, WaveletFilterProvider};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! wavelets {
    (daubechies: [$($db:ident)*], symlets: [$($sym:ident)*]) => {
        #[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "lowercase")]
        pub enum Wavelet {
            Haar,
            $($db,)*
            $($sym,)*
        }

        impl Wavelet {
            /// The low-pass filter, oldest tap first: PyWavelets' `rec_lo`.
            pub fn low_pass(self) -> Vec<f64> {
                match self {
                    Self::Haar => Self::Db1.low_pass(),
                    $(Self::$db => Db::$db.get_wavelet().into_owned(),)*
                    $(Self::$sym => Sym::$sym.get_wavelet().into_owned(),)*
                }
            }
        }
    };
}

wavelets! {
    daubechies: [Db1 Db2 Db3 Db4 Db5 Db6 Db7 Db8 Db9 Db10 Db11 Db12 Db13 Db14 Db15 Db16 Db17 Db18 Db19 Db20],
    symlets: [Sym2 Sym3 Sym4 Sym5 Sym6 Sym7 Sym8 Sym9 Sym10 Sym11 Sym12 Sym13 Sym14 Sym15 Sym16 Sym17 Sym18 Sym19 Sym20]
}

impl Wavelet {
    /// The shortest window in which a coefficient of every level lies clear of the window's ends.
    pub fn window_needed(self, levels: usize) -> usize {
        (self.low_pass().len() - 1) << levels
    }
}
