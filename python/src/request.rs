//! Reads the JSON that `_request.py` writes.

use sworn::internal::options::Options;
use sworn::{Expected, Request};

use crate::errors::Result;

pub fn parse(json: &str) -> Result<Request> {
    Ok(Options::parse(json)?.request()?)
}

pub fn expected(json: &str) -> Result<Expected> {
    Ok(Options::parse(json)?.expected()?)
}
