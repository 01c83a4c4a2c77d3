//! Vector arithmetic that the kernels share, on instructions chosen at run time.
