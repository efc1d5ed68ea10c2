//! The no_std library that Warpsmith's GPU kernels call.
