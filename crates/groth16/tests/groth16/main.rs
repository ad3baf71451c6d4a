//! One binary, so that arkworks' curves are compiled once.

mod challenge;
mod gpu;
mod keys;
mod membership;
mod msm;
mod ntt;
mod support;
mod verdicts;
