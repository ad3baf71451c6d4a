//! A response that is one JSON value.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde_json::Value;

pub fn response(value: &Value) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], value.to_string()).into_response()
}
