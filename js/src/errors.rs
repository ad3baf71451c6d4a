//! Sworn's errors as the classes of `errors.ts`.

use serde_json::{Value, json};
use sworn::Error;
use sworn::internal::options::Failure;

pub fn describe(failure: &Failure) -> Value {
    let mut json = match failure {
        Failure::Sworn(error) => class(error),
        Failure::Request(_) => json!({ "class": "RequestError" }),
    };
    json["message"] = failure.to_string().into();
    json
}

fn class(error: &Error) -> Value {
    use Error::*;
    match error {
        Rejected(_) => json!({ "class": "Rejected" }),
        MissingLink { id, .. } => json!({ "class": "MissingLinkError", "proofId": id.to_string() }),
        PendingBody { .. } => json!({ "class": "ServerError", "status": 202 }),
        ErrorBody { code, .. } => json!({ "class": "ServerError", "code": code }),
        Response(_) => json!({ "class": "ServerError" }),
        Commitment(_) | Read { .. } => json!({ "class": "FileError" }),
        Tokenizer(_) | ChatTemplate(_) => json!({ "class": "ModelError" }),
        InRequest { cause, .. } => class(cause),
        _ => json!({ "class": "RequestError" }),
    }
}
