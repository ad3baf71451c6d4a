//! Why a request fails, in OpenAI's form of error.

use std::fmt::Display;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use sworn::openai::Refusal;

use crate::json;
use crate::store::Fault;

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    status: StatusCode,
    code: &'static str,
    message: String,
    param: Option<String>,
}

impl Failure {
    pub fn new(status: StatusCode, code: &'static str, message: impl Display) -> Self {
        Self { status, code, message: message.to_string(), param: None }
    }

    pub fn of(self, param: &str) -> Self {
        Self { param: Some(param.into()), ..self }
    }

    pub fn invalid(param: &str, problem: impl Display) -> Self {
        let message = format!("`{param}` {problem}");
        Self::new(StatusCode::BAD_REQUEST, "invalid_value", message).of(param)
    }

    /// Only the operator is told the cause, which can name a tensor that left its range.
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!("a request failed: {cause}");
        let message = "the server could not answer this request; its log has the cause";
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal_error", message)
    }

    /// The store has logged the cause.
    pub fn no_store() -> Self {
        let message = "this server cannot use its database; its log has the cause";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", message)
    }

    pub fn stopping() -> Self {
        let message = "this server is stopping; send the request again";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "shutting_down", message)
    }

    pub fn to_json(&self) -> Value {
        let kind = match self.status {
            StatusCode::UNAUTHORIZED => "authentication_error",
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            status if status.is_server_error() => "server_error",
            _ => "invalid_request_error",
        };
        let Self { message, param, code, .. } = self;
        json!({ "error": { "message": message, "type": kind, "param": param, "code": code } })
    }
}

impl From<Refusal> for Failure {
    fn from(Refusal { code, param, message, .. }: Refusal) -> Self {
        Self { status: StatusCode::BAD_REQUEST, code, message, param }
    }
}

impl From<Fault> for Failure {
    fn from(_: Fault) -> Self {
        Self::no_store()
    }
}

impl From<tokio::task::JoinError> for Failure {
    fn from(cause: tokio::task::JoinError) -> Self {
        Self::internal(cause)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = (self.status, json::response(&self.to_json())).into_response();
        let hint = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, "1")),
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "5")),
            _ => None,
        };
        let hint = hint.map(|(name, value)| (name, HeaderValue::from_static(value)));
        response.headers_mut().extend(hint);
        response
    }
}
