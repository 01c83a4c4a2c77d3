//! Files and providers to bars.
